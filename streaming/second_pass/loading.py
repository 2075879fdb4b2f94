"""Loads the model of the second pass."""

from functools import partial

from captiond.models.load import LoadedModel, open_model
from captiond.streaming.options import Demand, RecognitionOptions
from captiond.streaming.selection.choose import choose_second_model


def load_second_model(options: RecognitionOptions, live_model: str, demand: Demand) -> LoadedModel | None:
    """Return None if `auto` finds that no better model fits.

    Raises:
        ModelError: The model that was named cannot be fetched or read.
        UsageError: It cannot run on this back end.
    """
    # Like the live model, it takes half of the cores.
    load = partial(open_model, backend=options.backend, precision=options.precision, head="auto", live=True)
    if options.second_pass == "auto":
        return choose_second_model(options, load, live_model, demand)
    return load(options.second_pass)
