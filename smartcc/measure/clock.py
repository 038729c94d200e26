"""The time that a piece of work may take."""

from __future__ import annotations

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import Protocol

from smartcc.measure.guard import Guard


class Running(Protocol):
    def signal(self, number: int) -> None: ...

    def end(self) -> None: ...


class OutOfTime(Exception):
    """The budget is spent, or the user has interrupted the work."""


class Clock:
    """A budget of wall time, shared by all threads, and the jobs that run within it."""

    def __init__(self, seconds: float, start: float | None = None) -> None:
        self.start = time.monotonic() if start is None else start
        self.seconds = seconds
        self.running: set[Running] = set()
        self.guard: Guard | None = None
        self._paused_at: float | None = None
        self._going = threading.Condition()

    @property
    def spent(self) -> float:
        with self._going:
            return (self._paused_at or time.monotonic()) - self.start

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def stop(self) -> None:
        """End the jobs that other threads are running, and let no more start."""
        self.seconds = 0.0
        self.resume()
        for child in self.running.copy():
            child.end()

    def pause(self) -> None:
        """Stop the clock and suspend the running jobs."""
        with self._going:
            if not self.seconds:
                return
            self._paused_at = self._paused_at or time.monotonic()
            for child in self.running.copy():
                child.signal(signal.SIGSTOP)

    def resume(self) -> None:
        with self._going:
            if self._paused_at:
                self.start += time.monotonic() - self._paused_at
                self._paused_at = None
                for child in self.running.copy():
                    child.signal(signal.SIGCONT)
                self._going.notify_all()

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        """Give the block's time back when it ends."""
        before = self.spent
        try:
            yield
        finally:
            self.start += self.spent - before

    def wait_while_paused(self) -> None:
        with self._going:
            self._going.wait_for(lambda: not self._paused_at)


class Deadline:
    """The moment on a clock by which a piece of work must end; by default, the clock's own end."""

    def __init__(self, clock: Clock, at: float = math.inf, outer: Deadline | None = None) -> None:
        self.clock, self._at, self._outer = clock, at, outer or clock

    @property
    def left(self) -> float:
        return min(self._at - self.clock.spent, self._outer.left)

    def sooner(self, seconds: float) -> Deadline:
        return Deadline(self.clock, self.clock.spent + self.left - seconds, self)

    def within(self, seconds: float) -> Deadline:
        return Deadline(self.clock, self.clock.spent + seconds, self)

    @contextlib.contextmanager
    def for_threads(self) -> Iterator[Deadline]:
        """Yield an equal deadline that expires when the block is left, so that threads end too."""
        inner = Deadline(self.clock, outer=self)
        try:
            yield inner
        finally:
            inner._at = -math.inf
