"""A relay's translations, over a broker that loses, delays and repeats messages."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.daemon.outputs.mqtt.translating import FetchTranslations, TranslationSource
from captiond.protocol import Translation
from tests.daemon.relay.test_replica import ACTIONS, Campus, finals_of


class TranslatingCampus(Campus):
    def start(self, lecture, finals=()):
        super().start(lecture, finals)
        self.feed.set_translations(("de",))
        self.source = TranslationSource(self.feed)

    async def act(self, action):
        if action == "translate":
            for final in finals_of(self.feed):
                held = self.feed.translations.get("de", final.seq)
                if held is None or not self.feed.translations.is_current(held):
                    revision = held.revision + 1 if held else 0
                    self.feed.publish(Translation(final.seq, "de", final.text.upper(), revision, final.seq))
        elif action == "answer" and self.up and isinstance(self.up[0], FetchTranslations):
            self.source.ask(self.up.popleft())
            self.down.append(self.source.answer()[1])
        else:
            with self.replica.feed.translations.reading("de"):
                await super().act(action)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*ACTIONS, "translate", "translate"]), min_size=10, max_size=60))
def test_it_ends_with_the_rooms_translations_and_none_that_is_out_of_date(actions):
    async def play():
        campus = TranslatingCampus()
        await campus.settle()
        for action in actions:
            await campus.act(action)
        await campus.settle()
        return campus

    campus = asyncio.run(play())
    assert campus.replica.feed.translations.covering("de", 0) == campus.feed.translations.covering("de", 0)
    assert campus.feed.translations.is_read("de")
