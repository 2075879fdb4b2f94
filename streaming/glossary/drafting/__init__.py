"""Drafts a glossary from a course's documents. It needs the extra `documents`."""

import importlib
from types import ModuleType

from captiond.errors import CaptiondError


def library(name: str) -> ModuleType:
    """Import one of the extra's libraries, or say how to get it."""
    try:
        return importlib.import_module(name)
    except ImportError:
        remedy = "install the extra with `pip install 'captiond[documents]'`"
        raise CaptiondError(f"drafting a glossary needs the library {name}; {remedy}") from None
