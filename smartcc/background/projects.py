"""Tuning a whole project from its tests and recordings, in a private copy of its tree."""

from __future__ import annotations

import math
import multiprocessing
import os
import shutil
from contextlib import closing
from functools import partial

from smartcc.background import private_tree, renewal
from smartcc.background.task import Task
from smartcc.errors import SmartccError
from smartcc.kd import journal
from smartcc.measure import orphans
from smartcc.measure.clock import Clock
from smartcc.rebuild.replay import Replay
from smartcc.whole import stages as whole
from smartcc.whole.layout import Layout, source_of


def look_after(task: Task) -> None:
    """What its own tests link, in the copy, wakes it once more and changes nothing."""
    if not task.was_linked():
        return
    folder, notes = task.registration["program"], task.registry.notes(task.registration["program"])
    renewal.wait_for_the_build([folder])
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
    (child := forks.Process(target=task.attempt, args=[partial(_tune, layout)])).start()
    child.join()
    shutil.rmtree(task.registry.folder / "scratch" / "copies", ignore_errors=True)


def _tune(layout: Layout, task: Task) -> None:
    """In a process of its own, which sees copies of the tree and of the journal."""
    home, paths = task.home, [*layout.parts, *map(source_of, layout.units)]
    bases = [renewal.basis(layout, home, with_sources) for with_sources in (False, True)]
    failure = {
        "basis": bases[1],
        "adopted": [],
        "found": "nothing; see `smartcc background log`",
    }
    folders = private_tree.folders_of(layout.folder, paths)
    kept = [os.path.realpath(each) for each in (home.folder, os.path.dirname(home.user_settings))]
    copied = [*folders, os.path.realpath(home.path(journal.FOLDER))]
    place, limit = task.registry.folder / "scratch" / "copies", task.amount("disk_limit") / 2
    private_tree.enter(copied, place, limit, kept)
    os.environ.update(task.registration["environment"])
    os.chdir(layout.folder)
    orphans.adopt()
    try:
        with task.job() as job:
            report = whole.tune(job)
    except SmartccError:
        task.registry.note(layout.folder, **failure)
        raise
    found = report.summary
    task.registry.note(
        layout.folder, basis=bases[not report.adopted], adopted=report.adopted, found=found
    )
    task.tell(f"done: {found}")
