"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from smartcc.cli import output

if TYPE_CHECKING:
    from rich.console import RenderableType

    from smartcc.tune.progress import Progress

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def of_tuning(progress: Progress) -> Iterator[None]:
    """Show a tuning's progress.

    Without a terminal, print a line for each new best result, and otherwise one every few seconds.
    """
    clock, ended = progress.clock, threading.Event()
    best, last, started = 0.0, 0.0, time.monotonic()

    def news() -> str:
        text, left = progress.step, progress.step_ends - clock.spent
        if left >= 1:
            text += f", about {left:.0f} s left"
        trials = f"{output.count(progress.trials, 'trial')}, best so far {progress.best:.2f}x"
        return f"{trials} (unconfirmed); {text}" if progress.trials else text

    def ends() -> float:
        return max(progress.ends, clock.spent)

    def tell() -> None:
        nonlocal best, last
        last = min(last, clock.spent)  # a clock may give time back
        has_gained = progress.trials and progress.best > best * 1.005
        if has_gained or clock.spent > last + _SECONDS_BETWEEN_LINES:
            best, last = progress.best if has_gained else best, clock.spent
            so_far = f"{clock.spent:4.0f} of {ends():.0f}"
            so_far = so_far if progress.has_end else f"{time.monotonic() - started:4.0f}"
            output.say(f"{so_far} s, {news()}")

    def tick() -> None:
        while not ended.wait(1):
            if not last <= clock.spent <= last + _SECONDS_BETWEEN_LINES:
                tell()

    def state() -> tuple[float | None, float, str]:
        if not progress.has_end:
            return None, math.inf, news()
        return clock.spent / ends(), ends() - clock.spent, news()

    with _bar(state) as is_shown:
        if not is_shown:
            progress.on_trial = tell
            threading.Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


@contextlib.contextmanager
def of_steps(total: int, noun: str) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield the function to call after each step."""
    started, done, pace = time.monotonic(), 0, math.inf

    def on_step() -> None:
        nonlocal done, pace
        done += 1
        pace = (time.monotonic() - started) / done

    with _bar(
        lambda: (done / total, pace * (total - done), f"{done} of {output.count(total, noun)}")
    ):
        yield on_step


@contextlib.contextmanager
def _bar(state: Callable[[], tuple[float | None, float, str]]) -> Iterator[bool]:
    """Draw a bar on a terminal, and yield whether it is visible.

    ``state`` returns the share that is done if that is known, the seconds left, and a text to show.
    """
    if not sys.stderr.isatty():
        yield False
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def draw() -> RenderableType:
        share, left, text = state()
        time_left = (
            "{}:{:02} left".format(*divmod(max(int(left), 0), 60)) if left < math.inf else ""
        )
        (row := Table.grid(padding=(0, 2))).add_row(
            ProgressBar(1, share or 0, 20, pulse=share is None), time_left, Text(text)
        )
        return row

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    with Live(
        console=console,
        get_renderable=draw,
        refresh_per_second=2,
        transient=True,
        redirect_stdout=False,
    ):
        yield not console.is_dumb_terminal
