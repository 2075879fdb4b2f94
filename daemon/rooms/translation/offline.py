"""Translates stored lectures with no daemon, for `captiond export`. It blocks, and stores nothing."""

from collections.abc import Sequence

from captiond.daemon.courses.registry import course_id
from captiond.daemon.feed.translations import matching
from captiond.daemon.rooms.translation.sentences import source_of, untranslated
from captiond.daemon.settings.serve import Settings
from captiond.daemon.storage.rows import StoredLecture
from captiond.decoder.scoring.terms import Term
from captiond.errors import CaptiondError
from captiond.lines import joined
from captiond.progress import progress, say
from captiond.protocol import Final, Translation
from captiond.streaming.glossary.reading import read_glossary
from captiond.streaming.sounds.labels import label
from captiond.streaming.translation.translator import Translator, Translators
from captiond.translations import same_language


class OfflineTranslator:
    def __init__(self, settings: Settings, language: str) -> None:
        self._settings, self._language, options = settings, language, settings.recognition
        self._translators = Translators(
            settings.translation_model, backend=options.backend, precision=options.precision
        )
        self._loaded: dict[str, Translator | CaptiondError] = {}

    def translations(self, stored: StoredLecture) -> list[Translation]:
        """Return the lecture's stored translations, and new ones for the rest, as far as models can be had.

        Raises:
            CaptiondError: Nothing of the lecture can be had in this language.
        """
        code = matching(self._language, [one.language for one in stored.translations]) or self._language
        found = [one for one in stored.translations if one.language == code and one.text]
        sentences = [finals for finals in untranslated(stored, code) if any(final.text for final in finals)]
        wanted = [finals for finals in sentences if not same_language(source_of(finals), code)]
        models = {source: self._load(source, code) for source in map(source_of, wanted)}
        for source, model in models.items():
            own = [finals for finals in wanted if source_of(finals) == source]
            if not isinstance(model, CaptiondError):
                found += self._translate(stored, own, model, code)
        for source, fault in models.items():
            if isinstance(fault, CaptiondError):
                if not found and len(wanted) == len(sentences):
                    raise fault
                say(f"captiond: some of lecture {stored.lecture.id} stays in {source}: {fault}")
        return found

    def _load(self, source: str, code: str) -> Translator | CaptiondError:
        if source not in self._loaded:
            try:
                self._loaded[source] = translator = self._translators.load(source, code)
            except CaptiondError as error:
                self._loaded[source] = error
            else:
                if translator.notice:
                    say(translator.notice)
        return self._loaded[source]

    def _translate(
        self, stored: StoredLecture, sentences: Sequence[Sequence[Final]], translator: Translator, code: str
    ) -> list[Translation]:
        terms, names = self._glossary(stored), sorted({one.speaker for one in stored.finals if one.speaker})
        done: list[Translation] = []
        with progress(f"Translating lecture {stored.lecture.id}", announced=False) as advance:
            for finals in sentences:
                said, sound = joined(final.text for final in finals), finals[0].sound
                if sound and said == label(sound, source_of(finals)):
                    text = label(sound, code)
                else:
                    text = translator.translate(said, terms, names)
                done.append(Translation(finals[-1].seq, code, text, 0, finals[0].seq))
                advance(len(done), len(sentences))
        return done

    def _glossary(self, stored: StoredLecture) -> tuple[Term, ...]:
        """The course's terms, and then the room's."""
        settings, course = self._settings, stored.lecture.course
        room = settings.rooms.get(stored.room)
        files = [(room.glossary if room else None) or settings.data_dir / "glossaries" / f"{stored.room}.txt"]
        if course:
            named = {course_id(name): own.glossary for name, own in settings.courses.items()}
            files.insert(0, named.get(course) or settings.data_dir / "course-glossaries" / f"{course}.txt")
        return tuple(term for file in files if file.is_file() for term in read_glossary(file))
