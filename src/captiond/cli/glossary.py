"""`captiond glossary`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from captiond.errors import CaptiondError, UsageError


def glossary(
    *files: Path,
    output: Path | None = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 300,
    language: str = "en",
) -> int:
    """Draft a glossary from a syllabus or slides: names and uncommon terms, the most valuable first.

    Args:
        files: Documents in txt, md, pdf, pptx or docx.
        output: A new file to write, instead of standard output.
        limit: The most terms to list.
        language: The documents' language, such as en or de.
    """
    from captiond.streaming.glossary.drafting.documents import read_text
    from captiond.streaming.glossary.drafting.terms import draft, frequencies

    if not files:
        raise UsageError("no documents were named; try `captiond glossary syllabus.pdf slides.pptx`")
    frequencies(language)  # a missing extra is reported once, not for each file
    texts = []
    for path in files:
        try:
            texts.append(read_text(path))
        except CaptiondError as error:
            print("captiond:", *str(error).split(), file=sys.stderr)
    if not texts:
        return 1
    terms = draft(texts, language)
    _write("".join(f"{term}\n" for term in terms[:limit]).encode(), output)
    more = f" of {len(terms)} (see --limit)" if len(terms) > limit else ""
    advice = "Delete those that will not be spoken, then give the file to --glossary."
    print(f"Terms drafted: {len(terms[:limit])}{more}. {advice}", file=sys.stderr)
    return int(len(texts) < len(files))


def _write(data: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        with output.open("xb") as file:
            file.write(data)
    except FileExistsError:
        raise CaptiondError(f"{output} exists, and may hold your edits; name a new file") from None
    except OSError as error:
        raise CaptiondError(f"cannot write {output}: {error.strerror}; name another file") from None
