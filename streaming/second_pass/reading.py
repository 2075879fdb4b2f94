"""Has the second model read one stretch. It keeps nothing from one to the next."""

from dataclasses import replace
from functools import lru_cache

from captiond.models.load import LoadedModel
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import Recogniser
from captiond.streaming.recording import read_words
from captiond.streaming.second_pass.messages import Reading, Request
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.sentences import SentenceConfig, split_sentences
from captiond.streaming.vocabulary import Vocabulary
from captiond.streaming.whisper.dereverberation import Dereverberator

_GLOSSARIES = 16


class StretchReader:
    def __init__(self, loaded: LoadedModel) -> None:
        # The user's search and language model were chosen for the live model, and may not suit this one.
        setup = Recogniser(loaded, RecognitionOptions(), Vocabulary()).setup()
        self._with_terms = lru_cache(_GLOSSARIES)(setup.with_terms)
        self._casing = Casing(setup.model.alphabet)

    def read(self, request: Request) -> Reading:
        """Raises `UsageError` if the model lacks the language."""
        setup = self._with_terms(request.terms).with_language(request.language)
        # One stretch is too short to learn a room's echo from.
        dereverberator = request.dereverberator or Dereverberator()
        heard = read_words(setup, [request.samples], dereverberator=dereverberator)
        words = [
            replace(word, start=request.start + word.start, end=request.start + word.end, tokens=())
            for sentence in split_sentences(heard, SentenceConfig(), self._casing)
            for word in sentence
        ]
        return Reading(words, dereverberator)
