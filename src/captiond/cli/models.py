"""`captiond models`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from captiond.cli.flags import RecognitionFlags, given
from captiond.errors import UsageError
from captiond.streaming.options import ONE_ROOM, Demand, RecognitionOptions

if TYPE_CHECKING:
    from captiond.daemon.settings.serve import Settings


def models(
    action: Literal["list", "fetch", "remove"] = "list",
    /,
    *names: str,
    config: Path | None = None,
    recordings: bool = False,
    translate: str | None = None,
    translation_model: str | None = None,
    recognition: RecognitionFlags = None,
) -> None:
    """List the cached models and what `auto` chose; or fetch models ahead, or remove them.

    Args:
        action: Fetching downloads and converts, so that a start needs no network. With no names it fetches
            the settings' model, second pass and translation models, and `auto` chooses afresh.
        names: The models to fetch or remove.
        config: The settings file that `captiond serve` will read.
        recordings: Fetch for `captiond transcribe`, instead of for live captions.
        translate: Also fetch the models that translate into these languages, such as de,fr.
        translation_model: Fetch this Hugging Face id or folder for them, instead of one for each pair.
    """
    if action == "fetch":
        from captiond.daemon.settings.serve import load_settings

        translation = {"translate": translate, "translation_model": translation_model}
        settings = load_settings(
            config,
            given(recognition) | {key: value for key, value in translation.items() if value is not None},
        )
        demand = ONE_ROOM if recordings else settings.demand
        for name in names or [settings.recognition.model]:
            options = replace(settings.recognition, model=name, glossary=None, lm=None)
            if names and _fetch_if_text_model(options):
                continue
            fetched = _fetch(options, demand, live=not recordings)
            if not (names or recordings):
                _fetch_second(options, fetched, demand)
        if translate or not (names or recordings):
            _fetch_translators(settings)
    elif action == "remove":
        _remove(names)
    elif names:
        raise UsageError("`captiond models list` takes no names; leave them out, or use fetch or remove")
    else:
        from captiond.streaming.selection.summary import describe_cache, describe_choices

        print(*describe_cache(), "", *describe_choices(), sep="\n")


def _fetch(options: RecognitionOptions, demand: Demand, *, live: bool) -> str:
    from captiond.streaming.recogniser import load_recogniser
    from captiond.streaming.selection.choose import describe_workload
    from captiond.streaming.selection.record import Record

    if options.model == "auto":
        Record(describe_workload(options, live=live, rooms=demand.rooms)).save()  # over what was known
    recogniser = load_recogniser(options, live=live, demand=demand)
    print(f"Ready: {recogniser.description}")
    return recogniser.name


def _fetch_second(options: RecognitionOptions, live_model: str, demand: Demand) -> None:
    from captiond.daemon.rooms.second_pass.model import is_wanted
    from captiond.streaming.second_pass.loading import load_second_model
    from captiond.streaming.selection.choose import second_workload
    from captiond.streaming.selection.record import Record

    if not is_wanted(options, live_model):
        return
    if options.second_pass == "auto":
        Record(second_workload(options, live_model, demand)).save()
    if loaded := load_second_model(options, live_model, demand):
        print(f"Ready for the second pass: {loaded.description}")
    else:
        print(f"There is no second pass: no better model fits beside {live_model}.")


def _fetch_if_text_model(options: RecognitionOptions) -> bool:
    from captiond.models.hub import open_checkpoint
    from captiond.models.translation.config import MODEL_TYPES
    from captiond.streaming.translation.translator import Translators

    if options.model == "auto" or open_checkpoint(options.model).config.get("model_type") not in MODEL_TYPES:
        return False
    Translators(backend=options.backend, precision=options.precision).model(options.model)
    print(f"Ready to translate: {options.model}")
    return True


def _fetch_translators(settings: "Settings") -> None:
    """From each room's language. A room that has none is taken to speak English."""
    from captiond.streaming.languages import AUTO
    from captiond.streaming.translation.translator import Translators
    from captiond.translations import same_language

    options = settings.recognition
    translators = Translators(
        settings.translation_model, backend=options.backend, precision=options.precision
    )
    spoken = {room.language or options.language or AUTO for room in settings.rooms.values()}
    for source in sorted({"en" if language == AUTO else language for language in spoken}):
        for target in settings.translations:
            if not same_language(source, target):
                translator = translators.load(source, target)
                print(
                    translator.notice
                    or f"Ready to translate {source} into {target}: {translator.description}"
                )


def _remove(names: tuple[str, ...]) -> None:
    from captiond.models.cache import list_cached, remove_model
    from captiond.models.resources import describe_bytes

    sizes = {model.name: model.download_bytes + model.converted_bytes for model in list_cached()}
    if (unknown := [name for name in names if name not in sizes]) or not names:
        cause = f"{unknown[0]!r} is not a cached model" if unknown else "there is nothing to remove"
        raise UsageError(f"{cause}; give a name as `captiond models` lists it")
    for name in dict.fromkeys(names):
        remove_model(name)
        print(f"Removed {name}, {describe_bytes(sizes[name])}.")
