"""`captiond models`."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from captiond.cli.flags import RecognitionFlags, given
from captiond.errors import UsageError
from captiond.streaming.options import RecognitionOptions


def models(
    action: Literal["list", "fetch", "remove"] = "list",
    /,
    *names: str,
    config: Path | None = None,
    recordings: bool = False,
    recognition: RecognitionFlags = None,
) -> None:
    """List the cached speech models and what `auto` chose; or fetch models ahead, or remove them.

    Args:
        action: Fetching downloads and converts, so that a start needs no network. With no names it fetches
            the settings' model and second pass, and `auto` chooses afresh.
        names: The models to fetch or remove.
        config: The settings file that `captiond serve` will read.
        recordings: Fetch for `captiond transcribe`, instead of for live captions.
    """
    if action == "fetch":
        from captiond.daemon.settings.serve import load_settings

        settings = load_settings(config, given(recognition))
        languages = [] if recordings else [room.language for room in settings.rooms.values()]
        for name in names or [settings.recognition.model]:
            options = replace(settings.recognition, model=name, glossary=None, lm=None)
            fetched = _fetch(options, languages, live=not recordings)
            if not (names or recordings):
                _fetch_second(options, fetched, languages)
    elif action == "remove":
        _remove(names)
    elif names:
        raise UsageError("`captiond models list` takes no names; leave them out, or use fetch or remove")
    else:
        from captiond.streaming.selection.summary import describe_cache, describe_choices

        print(*describe_cache(), "", *describe_choices(), sep="\n")


def _fetch(options: RecognitionOptions, languages: list[str | None], *, live: bool) -> str:
    from captiond.streaming.recogniser import load_recogniser
    from captiond.streaming.selection.choose import describe_workload
    from captiond.streaming.selection.record import Record

    if options.model == "auto":
        Record(describe_workload(options, live=live, rooms=len(languages))).save()  # over what was known
    recogniser = load_recogniser(options, live=live, languages=languages)
    print(f"Ready: {recogniser.description}")
    return recogniser.name


def _fetch_second(options: RecognitionOptions, live_model: str, languages: list[str | None]) -> None:
    from captiond.daemon.rooms.second_model import is_wanted
    from captiond.streaming.second_pass.loading import load_second_model
    from captiond.streaming.selection.choose import second_workload
    from captiond.streaming.selection.record import Record

    if not is_wanted(options, live_model):
        return
    if options.second_pass == "auto":
        Record(second_workload(options, live_model, languages)).save()
    if loaded := load_second_model(options, live_model, languages):
        print(f"Ready for the second pass: {loaded.description}")
    else:
        print(f"There is no second pass: no better model fits beside {live_model}.")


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
