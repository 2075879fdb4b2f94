"""A model's corrections, on the reader's page and the console."""

import json

import pytest
from playwright.async_api import expect

from captiond.protocol import Correction
from tests.clients.web.classroom import PHONE, Classroom, audit, lines, press, screen, settle
from tests.clients.web.script import Script, announced
from tests.support.daemon import until
from tests.support.scripted import silence

pytestmark = pytest.mark.asyncio(loop_scope="module")

# Each has the language, the captions before and after, and what is marked. A bar divides captions.
CHANGES = [
    ("en", "it takes two steps", "It takes 2 steps.", []),
    ("en", "twenty five or a hundred and six", "25 or 106", []),
    ("en", "in nineteen eighty four and nineteen oh five", "in 1984, and 1905", []),
    ("en", "three point one four", "3.14", []),
    ("en", "one point five million at minus forty", "1.5 million at -40", []),
    ("en", "two thousand five hundred by ten thirty", "2,500 by 10:30", []),
    ("en", "the twenty first of h two o", "the 21st of H2O", []),
    ("en", "between five and twenty", "between 5 and 20", []),
    ("en", "it is not so and we cannot", "It isn\u2019t so, and we can't.", []),
    ("en", "oh wait a second", "So wait a moment", []),
    ("en", "a non linear law in side", "a nonlinear law inside", []),
    ("en", "it is|not twenty|five", "It is not|twenty-five|grams.", []),
    ("en", "it takes fifteen steps", "It takes 50 steps.", ["50"]),
    ("en", "about 1.5 metres", "about 15 metres", ["15"]),
    ("en", "at 40 degrees", "at -40 degrees", ["-40"]),
    ("en", "go to the door", "Go two doors.", ["two"]),
    ("en", "heat can flow|and we know", "Heat can't flow,|and we know.", ["can't"]),
    ("en", "it is not stable", "It is stable.", ["stable"]),
    ("en", "the change is reversible", "The change is irreversible.", ["irreversible"]),
    ("en", "it is not hot and it is cold", "it is hot and it is not cold", ["hot", "not"]),
    ("de", "zweihundertfünfundzwanzig und dreitausend", "225 und 3.000", []),
    ("de", "ein Meter und drei Komma fünf", "1 Meter und 3,5", []),
    ("de", "das ist eine Frage", "Das ist die Frage.", []),
    ("de", "das ist ein Fehler", "Das ist kein Fehler.", ["kein"]),
    ("de", "sechzehn Grad", "60 Grad", ["60"]),
    ("es", "doscientos treinta y dos o dieciséis mil", "232 o 16.000", []),
    ("es", "sesenta años", "setenta años", ["setenta"]),
    ("fr", "quatre-vingt-dix-sept ou soixante et onze", "97 ou 71", []),
    ("it", "sono venti gradi", "Sono 20 gradi.", []),
    ("it", "sono 20 gradi", "Non sono 30 gradi.", ["Non", "30"]),
    ("zh", "熵会增加", "熵不会增加", ["不"]),
    ("", "constructor", "toString", []),
]
MARKED = """async (cases) => {
    const { importantChanges } = await import("./static/shared/changes.js");
    return cases.map(([language, before, after]) =>
        importantChanges(before.split("|"), after.split("|"), language).flatMap((spans, index) =>
            spans.map(({ from, to }) => after.split("|")[index].slice(from, to))));
}"""


def by_model(seq, text, revision=1):
    return Correction(seq, text, revision, "model")


async def place(locator):
    await settle(locator.page)
    return pytest.approx(
        await locator.evaluate("(node) => [node.getClientRects()[0]].flatMap((r) => [r.x, r.y])"), abs=1
    )


async def test_only_a_changed_number_or_negation_is_marked_and_announced(lesson):
    script = Script()
    page = await script.open(lesson, {"announce": "true"}, **PHONE)
    marked = await page.evaluate(MARKED, CHANGES)
    assert [(*case[:3], found) for case, found in zip(CHANGES, marked, strict=True)] == CHANGES

    said = ["It takes two steps and is", "not hard", "Heat flows at fifteen degrees.", "Karno knew."]
    script.say(*said)
    script.send(by_model(1, "It takes 2 steps, and is not"), by_model(2, "hard."))
    await expect(lines(page).nth(1)).to_have_text("hard.")
    script.send(by_model(3, "Heat flows at 50 degrees."), Correction(4, "Carnot knew.", 1))
    script.send(by_model(4, "Too late."))
    await expect(announced(page)).to_have_text(
        [*said, "Correction: Heat flows at 50 degrees.", "Correction: Carnot knew."]
    )
    await expect(page.locator(".changed")).to_have_text(["50"])
    await expect(page.locator(".changed")).to_have_attribute("title", "Changed from “fifteen”")
    underlines = "(lines) => lines.map((line) => getComputedStyle(line).textDecorationLine)"
    assert await lines(page).evaluate_all(underlines) == ["none", "none", "none", "underline"]
    await audit(page, ["contrast"])


@pytest.mark.parametrize("earlier", [0, 30])
async def test_the_words_being_read_stay_where_they_are(lesson, earlier):
    script = Script()
    page = await script.open(lesson, **screen(390, 720))
    script.say(*["Heat flows from hot to cold."] * earlier, "The engine was thought up by a soldier.")
    script.say("And so it", "goes on")
    script.begin("and on")
    partial, engine = page.locator(".partial"), script.seq - 2
    await expect(partial).to_have_text("and on")
    at = await place(partial)
    for revision, text in enumerate(
        ["The engine was thought up by a young soldier from Paris, long ago.", "Engines."], 1
    ):
        script.send(by_model(engine, text, revision))
        await expect(lines(page).nth(engine - 1)).to_have_text(text)
        assert (await place(partial)).expected == at

    # In the row that is being read, a correction waits for the sentence to end.
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 1"))
    script.send(by_model(engine + 1, "And so, you see, it"))
    script.begin("and on it")
    await expect(partial).to_have_text("and on it")
    await page.clock.run_for(1000)
    await expect(lines(page).nth(engine)).to_have_text("And so it")
    script.say("and on it goes.")
    script.begin("Next")
    await expect(partial).to_have_text("Next")
    await page.clock.run_for(200)
    await expect(lines(page).nth(engine)).to_have_text("And so, you see, it")
    await expect(page.locator("#to-live")).to_be_hidden()


async def test_the_caption_that_is_open_on_a_console_is_left_alone(browser, tmp_path):
    reading = tmp_path / "reading"
    reading.touch()
    flags, env = ("--second-pass", "larger"), {"SCRIPTED_SECOND_READ": reading}
    async with Classroom(browser, tmp_path, *flags, env=env) as room:
        console, sockets, messages = await room.open("about:blank"), [], []

        def relay(socket):
            server, seen = socket.connect_to_server(), []
            socket.on_message(lambda text: seen.append(json.loads(text)) or server.send(text))
            server.on_message(lambda text: seen.append(json.loads(text)) or socket.send(text))
            sockets.append(socket)
            messages.append(seen)

        def acknowledged(seen):
            editing, replies = ({m["id"] for m in seen if m["type"] == t} for t in ("editing", "reply"))
            return editing & replies

        await console.route_web_socket("**/rooms/main/console", relay)
        await console.goto(f"{room.daemon.url}console?room=main#token={room.daemon.token}")
        await room.say("one", "two", "three")
        await room.daemon.send(silence(3.5))
        await lines(console).nth(1).click()
        await expect(console.locator("#second-pass-state")).to_contain_text("s behind")
        await sockets[0].close()
        await until(lambda: any(map(acknowledged, messages[1:])))
        reading.unlink()
        await expect(lines(console)).to_have_text(["ONE", "two", "THREE"])
        await expect(console.locator("#second-pass-state")).to_have_text("Up to date")
        await expect(console.locator("#second-pass-detail")).to_have_text("larger corrects the captions.")
        await press(console, "Cancel")
