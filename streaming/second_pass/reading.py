"""Has the second model read one stretch. It keeps no audio from one to the next."""

from dataclasses import replace
from functools import lru_cache

from captiond.models.load import LoadedModel
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import Recogniser
from captiond.streaming.recording import read_words
from captiond.streaming.second_pass.request import Request
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.sentences import SentenceConfig, split_sentences
from captiond.streaming.text.words import TimedWord
from captiond.streaming.vocabulary import Vocabulary
from captiond.streaming.whisper.dereverberation import Dereverberator

_GLOSSARIES = 16


class StretchReader:
    def __init__(self, loaded: LoadedModel) -> None:
        # The user's search and language model were chosen for the live model, and may not suit this one.
        setup = Recogniser(loaded, RecognitionOptions(), Vocabulary()).setup()
        self._with_terms = lru_cache(_GLOSSARIES)(setup.with_terms)
        self._casing = Casing(setup.model.alphabet)
        self._rooms: dict[str, tuple[int, Dereverberator]] = {}

    def read(self, request: Request) -> list[TimedWord]:
        """Raises `UsageError` if the model lacks the language."""
        setup = self._with_terms(request.terms).with_language(request.language)
        dereverberator = self._dereverberator(request)
        heard = read_words(setup, [request.samples], dereverberator=dereverberator)
        try:
            return [
                replace(word, start=request.start + word.start, end=request.start + word.end, tokens=())
                for sentence in split_sentences(heard, SentenceConfig(), self._casing)
                for word in sentence
            ]
        finally:
            dereverberator.forget_audio()

    def _dereverberator(self, request: Request) -> Dereverberator:
        """One stretch is too short to learn a room's echo from."""
        known = self._rooms.get(request.room)
        if known is None or known[0] != request.session:
            known = self._rooms[request.room] = request.session, Dereverberator()
        return known[1]
