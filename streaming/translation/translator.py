"""Chooses and loads the models for a pair of languages, and translates with them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from weakref import WeakValueDictionary

from captiond.decoder.scoring.terms import Term
from captiond.errors import ModelError, UsageError
from captiond.models.backends.runtime import open_runtime
from captiond.models.hub import open_checkpoint
from captiond.models.translation.model import TextModel
from captiond.models.translation.pairs import ANY, PAIRS, Pair, Route, read_pairs, routes
from captiond.models.types import Backend, Precision
from captiond.streaming.languages import AUTO, normalise
from captiond.streaming.translation import pieces, terms
from captiond.streaming.translation.self_check import mistranslation

# Models learnt from few sentences longer than this, and lose their way in them.
_MOST_TOKENS = 100
_LEAST_CHARACTERS_TO_HALVE = 40
# As the texts that Marian learnt from were normalised.
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u201e", '\'\'"""')


class Direction:
    """One model, told which language to write."""

    def __init__(self, model: TextModel, prefix: str) -> None:
        self.model, self._prefix = model, model.tokenizer.encode_prefix(prefix)
        self._most_tokens = min(_MOST_TOKENS, model.config.max_position_embeddings // 3)

    def translate(self, text: str) -> str:
        return terms.translate_keeping(
            text, list(terms.unreadable_words(text, self._can_read)), self._generate
        )

    def _generate(self, text: str, *, retry: bool = True) -> str:
        """A text on which the model loops is tried again in halves. One that it drops stays as it is."""
        if not any(map(str.isalpha, text)):
            return text
        tokens = self.model.tokenizer.encode(text)
        if len(tokens) > self._most_tokens and len(text) > 1:
            return pieces.join(self._generate(half, retry=retry) for half in pieces.halves(text))
        generated = self.model.generate(self._prefix, tokens[: self._most_tokens])
        translation = " ".join(self.model.tokenizer.decode(generated.tokens).split())
        if not (generated.ended and translation) and retry and len(text) >= _LEAST_CHARACTERS_TO_HALVE:
            return pieces.join(self._generate(half, retry=False) for half in pieces.halves(text))
        return translation or text

    def _can_read(self, text: str) -> bool:
        return self.model.tokenizer.unknown not in self.model.tokenizer.encode(text)


class Translator:
    """From one language to another. Any thread may use it.

    Attributes:
        description: Its models, and what runs them.
        notice: What the operator should hear at each start: why this is not the first choice, or is in doubt.
    """

    def __init__(self, source: str, target: str, directions: Sequence[Direction], notice: str | None) -> None:
        self.source, self.target, self.notice = source, target, notice
        self._directions = directions
        names = " and ".join(each.model.name for each in directions)
        runtime = directions[0].model.steps.runtime
        self.description = f"{names} on {runtime.backend}, {runtime.precision}"

    def translate(self, text: str, glossary: Sequence[Term] = (), names: Sequence[str] = ()) -> str:
        """Translate a sentence, or any other text. `names` stay as they are, as do the glossary's."""
        known = [
            terms.glossary_phrases(tuple(glossary), self.source, self.target),
            terms.Phrases((name, None) for name in names),
        ]
        # The tokenizers take only what UTF-8 can hold.
        text = " ".join(text.encode(errors="ignore").decode().translate(_PLAIN_QUOTES).split())
        return pieces.join(self._translate_sentence(sentence, known) for sentence in pieces.sentences(text))

    def _translate_sentence(self, text: str, known: Sequence[terms.Phrases]) -> str:
        found = chain(*(phrases.find(text) for phrases in known), terms.titled_names(text))
        return terms.translate_keeping(text, terms.without_overlaps(found), self._translate_freely)

    def _translate_freely(self, text: str) -> str:
        for direction in self._directions:
            text = direction.translate(text)
        return text


class Translators:
    """Loads translators, which share their models. A model is freed with the last translator that uses it.

    Args:
        model: A Hugging Face id or a folder, to use instead of each pair's own. It never falls back.
    """

    def __init__(
        self, model: str | None = None, *, backend: Backend = "auto", precision: Precision = "auto"
    ) -> None:
        self._named, self._backend, self._precision = model, backend, precision
        self._models: WeakValueDictionary[str, TextModel] = WeakValueDictionary()

    def targets(self, source: str) -> frozenset[str]:
        """The languages that there is a model for. Only a named model outside the table is fetched."""
        codes = {pair.target for pair in (*PAIRS, *self._pairs)} - {ANY}
        return frozenset(code for code in codes if self._routes(source, code))

    def check(self, source: str, target: str) -> None:
        """Raises UsageError, with the choices, unless there is a model for this pair."""
        if self._routes(source, target):
            return
        subject = f"model {self._named} does not translate" if self._named else "no model translates"
        if choices := self.targets(source):
            remedy = f"from {source} the choices are {', '.join(sorted(choices))}"
        else:
            sources = sorted({pair.source for pair in self._pairs} - {ANY})
            remedy = f"the spoken language must be one of {', '.join(sources)}"
        raise UsageError(f"{subject} {source[:40]!r} into {target[:40]!r}; {remedy}")

    def load(self, source: str, target: str, *, download: bool = True) -> Translator:
        """The best translator that can be had and passes its self-check.

        Raises:
            UsageError: As `check` does.
            ModelError: None can be had. The message gives the first choice's fault.
        """
        self.check(source, target)
        source, target = normalise(source), normalise(target)
        faults: dict[str, ModelError] = {}
        for route in self._routes(source, target):
            if any(pair.model in faults for pair in route):
                continue
            directions, doubts = [], []
            try:
                for pair in route:
                    directions.append(Direction(self.model(pair.model, download=download), pair.prefix))
                    doubts += self._self_check(directions[-1], pair, source, target)
            except ModelError as error:
                faults[pair.model] = type(error)(str(error))  # Its traceback would keep the model in memory.
                continue
            if faults:
                names = " and ".join(pair.model for pair in route)
                doubts.append(f"translating with {names}, as a second choice: {next(iter(faults.values()))}")
            notice = f"From {source} into {target}: {'; '.join(doubts)}." if doubts else None
            return Translator(source, target, directions, notice)
        raise next(iter(faults.values()))

    def model(self, name: str, *, download: bool = True) -> TextModel:
        """Fetch, convert and load one model, as far as each is needed."""
        if (model := self._models.get(name)) is None:
            checkpoint = open_checkpoint(name, fetch=download)
            # More threads would gain little on so short a text, and would take cores from live captions.
            runtime = open_runtime(checkpoint, self._backend, self._precision, live=True, threads=1)
            model = self._models[name] = TextModel(checkpoint, runtime)
        return model

    @cached_property
    def _pairs(self) -> tuple[Pair, ...]:
        if self._named is None:
            return PAIRS
        listed = tuple(pair for pair in PAIRS if pair.model == self._named)
        return listed or read_pairs(open_checkpoint(self._named))

    def _routes(self, source: str, target: str) -> list[Route]:
        pairs = self._pairs
        with suppress(ValueError):  # It is not a language's code.
            if AUTO not in (codes := (normalise(source), normalise(target))):
                return routes(pairs, *codes)
        return []

    def _self_check(self, direction: Direction, pair: Pair, source: str, target: str) -> list[str]:
        """A model that the operator named is used whatever it writes, so its fault is only returned."""
        source = source if pair.source == ANY else pair.source
        target = target if pair.target == ANY else pair.target
        if (written := mistranslation(direction.translate, source, target)) is None:
            return []
        fault = f"model {pair.model} failed its self-check, and wrote {written[:60]!r}"
        if self._named is None:
            raise ModelError(f"{fault}; remove it with `captiond models remove`, or try another --precision")
        return [f"{fault}; check that it translates these languages"]
