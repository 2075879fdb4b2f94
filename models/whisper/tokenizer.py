"""Whisper's tokens: their text, which may be chosen, and those that set the task."""

from collections.abc import Sequence

import numpy as np

from captiond.decoder.types import Alphabet
from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint
from captiond.models.whisper.config import Config
from captiond.models.whisper.languages import LANGUAGES, whisper_code

_INCOMPLETE = "\N{REPLACEMENT CHARACTER}"
# Whisper leaves Chinese unpunctuated unless the text before it has marks, so a few small words are put there.
_EXAMPLES = {"zh": "好\uff0c我们继续。首先\uff0c请看这里。"}


class Tokenizer:
    """
    Attributes:
        languages: The token of each language, by Whisper's code. Empty for an English checkpoint.
        allowed: Marks the tokens that a caption may hold, and the end.
    """

    def __init__(self, checkpoint: Checkpoint, config: Config) -> None:
        import tokenizers

        self._name = checkpoint.name
        try:
            self._tokens = tokenizers.Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json")).compile()
        except Exception as error:  # noqa: BLE001 - the library raises no narrower class.
            raise self._fault(str(error)) from None
        self.end, self.start = self._special("endoftext"), self._special("startoftranscript")
        self._task, self._untimed = self._special("transcribe"), self._special("notimestamps")
        if self._untimed >= config.vocab_size:
            raise self._fault("it has more tokens than the model")
        found = {code: self._tokens.token_to_id(f"<|{code}|>") for code in sorted(LANGUAGES | {"yue"})}
        self.languages = {code: id_ for code, id_ in found.items() if id_ is not None and config.multilingual}
        earlier = self._special("startofprev")
        self._examples = {
            code: [earlier, *self._tokens.encode(text, add_special_tokens=False).ids]
            for code, text in _EXAMPLES.items()
        }

        pieces = [self._tokens.decode([id_]) for id_ in range(self.end)]
        self.alphabet = Alphabet((*pieces, *[""] * (config.vocab_size - self.end)), self.end)
        barred = set(config.suppress_tokens or ())
        self.allowed = np.zeros(config.vocab_size, np.uint8)
        self.allowed[: self.end] = [
            bool(piece) and min(piece) >= " " and id_ not in barred for id_, piece in enumerate(pieces)
        ]
        self.allowed[self.end] = 1

    def prompt(self, language: str) -> list[int]:
        """The tokens that ask for a transcript."""
        if not self.languages:
            return [self.start, self._untimed]
        code = whisper_code(language)
        return [*self._examples.get(code, ()), self.start, self.languages[code], self._task, self._untimed]

    def translation_prompt(self, language: str) -> list[int]:
        """The tokens that ask for English."""
        return [self.start, self.languages[whisper_code(language)], self._special("translate"), self._untimed]

    def texts(self, ids: Sequence[int]) -> list[str]:
        """Each token's text. Of those that share a character, the first has it. Broken ones are dropped."""
        texts, first = [""] * len(ids), 0
        for stop in range(1, len(ids) + 1):
            text = self._tokens.decode(list(ids[first:stop]))
            texts[first] = text.replace(_INCOMPLETE, "")
            if not text.endswith(_INCOMPLETE):
                first = stop
        return texts

    def is_usually_lower(self, id_: int) -> bool:
        """True of " Then", but not of " I" or " Paris". Tokens are numbered from the commonest."""
        lower = self._tokens.encode(self.alphabet.pieces[id_].lower(), add_special_tokens=False).ids
        return len(lower) == 1 and lower[0] < id_

    def _special(self, name: str) -> int:
        if (id_ := self._tokens.token_to_id(f"<|{name}|>")) is None:
            raise self._fault(f"it lacks <|{name}|>")
        return id_

    def _fault(self, cause: str) -> ModelError:
        return ModelError(
            f"cannot use tokenizer.json of model {self._name} ({cause}); download or copy the model again, "
            "or add the file from the Whisper model that it was trained from"
        )
