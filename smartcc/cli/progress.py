"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from smartcc.cli import output
from smartcc.measure.clock import Clock
from smartcc.trials.loop import Trials

if TYPE_CHECKING:
    from rich.console import RenderableType

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def of_search(clock: Clock) -> Iterator[Callable[[Trials], None]]:
    """Without a terminal, there is a line for each new leader, and one now and then besides."""
    budget, news, best, last = clock.seconds, "", 0.0, 0.0

    def on_trial(trials: Trials) -> None:
        nonlocal news, best, last
        gain = max(trials.leader.gain, 0.0)
        news = output.count(len(trials.done), "trial")
        news += f", best so far {math.exp(gain):.2f}x (unconfirmed)"
        if not is_shown and (gain > best + 0.005 or clock.spent > last + _SECONDS_BETWEEN_LINES):
            best, last = max(gain, best), clock.spent
            output.say(f"{clock.spent:4.0f} of {budget:.0f} s, {news}")

    with _bar(lambda: (clock.spent / budget, budget - clock.spent, news)) as is_shown:
        yield on_trial


@contextlib.contextmanager
def of_steps(total: int, noun: str) -> Iterator[Callable[[], None]]:
    """Yields what to call after each step."""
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
def _bar(state: Callable[[], tuple[float, float, str]]) -> Iterator[bool]:
    """Yields whether it shows. ``state`` gives the share done, the seconds left and a text."""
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
            ProgressBar(1, share, 20), time_left, Text(text)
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
