"""Keeping background work out of the user's way."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from smartcc.measure.clock import Clock
from smartcc.store.registry import Registry

_POLL_SECONDS = 0.5
_IDLE_POLLS = 3  # so that work does not start in each gap of a build


def take_idle_priority() -> None:
    """Take idle CPU and I/O priority, which children inherit.

    The worker was already started at the lowest ordinary priority.
    """
    with contextlib.suppress(psutil.Error, OSError):  # a sandbox may forbid either
        psutil.Process().ionice(psutil.IOPRIO_CLASS_IDLE)
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    with contextlib.suppress(OSError):  # Linux may share the processor by session first
        Path("/proc/self/autogroup").write_text("19")


def reason_to_wait(busy_percent: float) -> str:
    """Return why background work should wait, or "". Measuring the load takes a moment.

    Time at low priority, such as the worker's own, does not count as busy.
    """
    load = psutil.cpu_times_percent(_POLL_SECONDS).user
    battery = psutil.sensors_battery()
    if battery and battery.power_plugged is False:
        return "the machine is on battery"
    return "the machine is busy" if load > busy_percent else ""


def used_today(registry: Registry) -> float:
    notes = registry.notes()
    return float(notes.get("seconds", 0)) if notes.get("day") == time.strftime("%F") else 0.0


@contextlib.contextmanager
def only_while_idle(
    clock: Clock, registry: Registry, busy_percent: float, tell: Callable[[str], None]
) -> Iterator[None]:
    """Pause the clock and its jobs while there is a reason to wait.

    The time that the clock runs is charged to today's budget.
    """
    ended = threading.Event()

    def watch() -> None:
        charged, idle, told = 0.0, _IDLE_POLLS - 1, None
        while not ended.is_set():
            reason = reason_to_wait(busy_percent)
            idle = 0 if reason else idle + 1
            if reason:
                clock.pause()
            elif idle >= _IDLE_POLLS:
                clock.resume()
            if reason != told and (reason or idle >= _IDLE_POLLS):
                tell(told := reason)
            today, spent = time.strftime("%F"), clock.spent
            registry.note(None, day=today, seconds=used_today(registry) + spent - charged)
            charged = spent

    def guarded() -> None:
        try:
            watch()
        finally:
            clock.resume()

    clock.pause()
    (watcher := threading.Thread(target=guarded, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
