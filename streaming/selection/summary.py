"""Tells a person which models are on this computer, and what `auto` made of them."""

from collections.abc import Iterator

from captiond.models.cache import OUTDATED, list_cached
from captiond.models.resources import describe_bytes
from captiond.streaming.selection.record import list_records


def describe_cache() -> Iterator[str]:
    if not (models := list_cached()):
        yield "No model is cached."
        return
    width = max(len(model.name) for model in models)
    yield f"{'Model':{width}}  {'Download':>9}  {'Converted':>9}"
    for model in models:
        download, converted = (
            describe_bytes(n) if n else "-" for n in (model.download_bytes, model.converted_bytes)
        )
        note = (
            "made by other versions of captiond"
            if model.name == OUTDATED
            else "unfinished" * model.unfinished
        )
        yield f"{model.name:{width}}  {download:>9}  {converted:>9}  {note}".rstrip()


def describe_choices() -> Iterator[str]:
    if not (records := list_records()):
        yield "`--model auto` has not chosen on this computer yet."
    for record in records:
        flag = "--second-pass" if record.workload.behind else "--model"
        yield f"For {record.workload}, `{flag} auto` last chose {record.chosen or 'no model'}:"
        yield from (
            f"  Passed over {record.trials[name]}" for name in record.passed_over if name in record.trials
        )
        if record.chosen in record.trials:
            yield f"  Chose {record.trials[record.chosen]}"
