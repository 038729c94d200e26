"""Tuning a registered program on its workload, in a snapshot."""

from __future__ import annotations

import math
import os
import shutil
from contextlib import closing
from dataclasses import replace

from smartcc.driver.choosing.queries import Queries
from smartcc.measure.clock import Clock
from smartcc.measure.workload import Workload
from smartcc.rebuild import snapshot
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.toolchain import digests
from smartcc.tune.background import builds
from smartcc.tune.background.task import Task
from smartcc.tune.pipeline import tune


def take_snapshot(task: Task) -> None:
    if not task.was_linked():
        return
    folder = task.snapshot
    with closing(Replay(task.home, Clock(math.inf))) as replay:
        project = find_project(task.registration["file"], replay)
        if reason := _reason_to_skip(task, project):
            shutil.rmtree(folder, ignore_errors=True)
            return task.tell(reason)
        partial, limit = replay.new_folder(), task.amount("disk_limit") / 2
        snapshot.take(project, [Workload(**task.registration["workload"])], replay, partial, limit)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial.rename(folder)
    task.tell("took a snapshot after a link")


def _reason_to_skip(task: Task, project: Project) -> str:
    queries = Queries(task.home)
    decided = filter(None, map(queries.decision, project.units))
    if any(each.is_native for each in decided):
        return "left alone: its units share an instruction set, which only `tune` may change"
    keys = {unit.digest() for unit in project.units}
    basis = task.registry.notes(task.registration["program"]).get("basis")
    if basis and all(
        key in keys and digests.of_files(*files) == content for key, *files, content in basis
    ):
        found = task.registry.notes(task.registration["program"]).get("found")
        return f"its hot code has not changed since it was tuned ({found})"
    return ""


def tune_snapshot(task: Task) -> None:
    if not (snapshot.exists(folder := task.snapshot) and task.has_time()):
        return
    with task.job() as job:
        copy = snapshot.load(folder, job.replay)
        copy.workloads[0].environment.update(task.registration["environment"])
        report = tune(replace(job, workload=copy.workloads[0]), copy.project)
        if task.registration["output"]:
            shutil.copy(report.executable, task.registration["output"])
    basis = report.basis if report.settled else None
    task.registry.note(job.program, basis=basis, found=report.summary)
    shutil.rmtree(folder)
    if report.adopted and os.path.exists(job.program):
        builds.mark_out_of_date(os.path.dirname(job.program), job.program, task.log)
    task.tell(". ".join([f"done: {report.summary}", *report.obstacles()]))
