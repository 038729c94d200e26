"""Tuning a whole project from its tests and recordings, in a private copy of its tree."""

from __future__ import annotations

import ctypes
import math
import multiprocessing
import os
import shutil
import signal
from contextlib import closing
from functools import partial

from smartcc.errors import SmartccError
from smartcc.measure import orphans
from smartcc.measure.clock import Clock
from smartcc.rebuild.applying import marking
from smartcc.rebuild.replay import Replay
from smartcc.store import journal
from smartcc.tune import pipeline
from smartcc.tune.background import builds, private_tree, renewal
from smartcc.tune.background.task import Task
from smartcc.tune.layout import Layout, source_of

_PR_SET_PDEATHSIG = 1


def look_after(task: Task) -> None:
    """Tune the project if it has no result, or one that has aged.

    A link by the tests, in the copy, makes the worker look once more and find nothing to do.
    """
    if not task.was_linked():
        return
    folder, notes = task.registration["program"], task.registry.notes(task.registration["program"])
    builds.wait_for_the_build(folder, lambda: task.tell("waiting: a build is running"))
    with closing(Replay(task.home, Clock(math.inf))) as replay:
        layout = Layout(folder, replay)
    if task.registration in task.registry.registrations():
        task.registry.update(task.registration | {"outputs": layout.links_to_watch})
    adopted = notes.get("adopted", [])
    is_same = notes.get("basis") == renewal.basis(layout, task.home, not adopted)
    if is_same and not renewal.has_aged(adopted, task.home):
        return task.tell(f"done: {notes['found']}")
    if not task.has_time():
        return
    task.tell("took up the project")
    forks = multiprocessing.get_context("fork")
    child = forks.Process(target=task.attempt, args=[partial(_tune, layout, os.getpid())])
    child.start()
    try:
        child.join()
    finally:  # the worker may have been told to end
        child.kill()
        child.join()
        shutil.rmtree(task.registry.folder / "scratch" / "copies", ignore_errors=True)
    if child.exitcode:
        task.tell(f"failed: its process ended with status {child.exitcode}")
    elif task.registry.notes(folder).get("adopted"):
        builds.mark_out_of_date(folder, "", task.log)
    elif marked := task.registry.notes(folder).get("marked"):  # a withdrawal reached only the copy
        marking.backdate(marked, [unit.path for unit in layout.units])


def _end_with(worker: int) -> None:
    """Have Linux kill this process when the worker dies. The tuner's guard then ends the tests."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != worker:
        os._exit(1)


def _tune(layout: Layout, worker: int, task: Task) -> None:
    """Tune the project in a child of the ``worker``, on copies of the tree and the journal."""
    _end_with(worker)
    home, paths = task.home, [*layout.parts, *map(source_of, layout.units)]
    bases = [renewal.basis(layout, home, with_sources) for with_sources in (False, True)]
    failure = {
        "basis": bases[1],
        "adopted": [],
        "marked": [],
        "found": "nothing; see `smartcc background log`",
    }
    folders = private_tree.folders_of(layout.folder, paths)
    kept = [os.path.realpath(each) for each in (home.folder, os.path.dirname(home.user_settings))]
    copied = [*folders, os.path.realpath(home.path(journal.FOLDER))]
    place, limit = task.registry.folder / "scratch" / "copies", task.amount("disk_limit") / 2
    private_tree.enter(copied, place, limit, kept)
    private_tree.protect_home([*kept, *copied])
    _end_with(worker)  # a change of credentials cancels that request
    os.environ.update(task.registration["environment"])
    os.chdir(layout.folder)
    orphans.adopt()
    try:
        with task.job() as job:
            report = pipeline.tune(job)
    except SmartccError:
        task.registry.note(layout.folder, **failure)
        raise
    found = report.summary
    task.registry.note(
        layout.folder, basis=bases[not report.adopted], adopted=report.adopted, found=found
    )
    task.registry.note(layout.folder, marked=report.review.marked)
    task.tell(f"done: {found}")
