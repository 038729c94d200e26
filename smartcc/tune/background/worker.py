"""The background worker: it tunes each registered program or project that was linked, and exits."""

from __future__ import annotations

import fcntl
import os
import shutil
import signal
import sys
import tempfile

from smartcc.measure import orphans
from smartcc.store import housekeeping, wakeup
from smartcc.store.home import Home
from smartcc.store.registry import Registry, is_project
from smartcc.store.settings.lookup import Settings
from smartcc.tune.background import programs, projects, throttle
from smartcc.tune.background.task import Task


def main() -> None:
    """Work until nothing is left to do. The worker starts with the lock held.

    A link that finds the lock taken starts no worker, so this one looks again after releasing it.
    """
    os.set_inheritable(wakeup.LOCK_DESCRIPTOR, False)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(1))
    throttle.take_idle_priority()
    orphans.adopt()
    settings = Settings(dict(os.environ))
    while True:
        _work(settings)
        fcntl.flock(wakeup.LOCK_DESCRIPTOR, fcntl.LOCK_UN)
        if not (_has_notices(settings.home) and wakeup.try_lock(wakeup.LOCK_DESCRIPTOR)):
            return
        os.ftruncate(wakeup.LOCK_DESCRIPTOR, 0)
        os.pwrite(wakeup.LOCK_DESCRIPTOR, b"%d" % os.getpid(), 0)


def _has_notices(home: Home) -> bool:
    outputs = (output for each in Registry(home).registrations() for output in each["outputs"])
    return any(os.path.exists(wakeup.notice(home, output)) for output in outputs)


def _work(settings: Settings) -> None:
    """Run each step for all registrations.

    Snapshots come first, as the user's files may change at any moment.
    """
    registry = Registry(settings.home)
    shutil.rmtree(scratch := registry.folder / "scratch", ignore_errors=True)
    tempfile.tempdir = settings.home.make(wakeup.FOLDER, scratch.name)
    for step in (programs.take_snapshot, programs.tune_snapshot, projects.look_after):
        for registration in registry.registrations():
            if is_project(registration) == (step is projects.look_after):
                Task(registration, settings).attempt(step)
    housekeeping.keep_within(settings.home, settings.amount("disk_limit"))
