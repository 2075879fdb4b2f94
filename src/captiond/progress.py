"""Progress on standard error: a bar on a terminal, and in a log a line every few seconds."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

Advance = Callable[[float, float | None], None]

_REPEAT_S = 3.0
_REDRAW_S = 0.1


@dataclass(eq=False)
class _Stage:
    label: str
    share: float | None = None
    began: float = field(default_factory=time.monotonic)

    def advance(self, done: float, total: float | None) -> None:
        self.share = min(1, done / total) if total else None

    def __str__(self) -> str:
        share = "" if self.share is None else f"{self.share:.0%}, "
        return f"{self.label}: {share}{time.monotonic() - self.began:.0f} s so far"


# The process has one standard error, on which the innermost stage is shown.
_stages: list[_Stage] = []


@contextmanager
def progress(label: str, *, logged: bool = True, announced: bool = True) -> Iterator[Advance]:
    """Yield a function to call with the work done so far and the total, if that is known.

    Args:
        label: What is being done.
        logged: Whether a log hears of it at all.
        announced: Whether a log hears of it at once, or only if it lasts.
    """
    stage, terminal = _Stage(label), sys.stderr.isatty()
    with ExitStack() as stack:
        if logged and announced and not terminal:
            say(f"{label}...")
        if logged or terminal:
            _stages.append(stage)
            stack.callback(_stages.remove, stage)
            if len(_stages) == 1:
                stack.enter_context(_bar() if terminal else _showing(lambda s: say(str(s)), _REPEAT_S))
        yield stage.advance


def say(line: str) -> None:
    with suppress(OSError):  # A log on a full disk must not stop a start.
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()


@contextmanager
def _showing(show: Callable[[_Stage], None], period_s: float) -> Iterator[None]:
    """From a thread, because the work may be one long call that reports nothing."""
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(period_s):
            show(_stages[-1])

    thread = threading.Thread(target=repeat, name="progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextmanager
def _bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    # Text for the same terminal goes above the bar; text for a file or pipe is left alone.
    shared = sys.stdout.isatty()
    bar = Progress(
        *columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True, redirect_stdout=shared
    )

    def draw(stage: _Stage) -> None:
        if bar.tasks and bar.tasks[0].fields["stage"] is not stage:
            bar.remove_task(bar.task_ids[0])
        task = bar.task_ids[0] if bar.tasks else bar.add_task(stage.label, total=None, stage=stage)
        if stage.share is not None:
            bar.update(task, completed=stage.share, total=1)

    draw(_stages[-1])
    with bar, _showing(draw, _REDRAW_S):
        yield
