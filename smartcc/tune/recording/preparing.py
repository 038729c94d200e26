"""Preparing a recording: builds with counters of the very code that the user has built."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.rebuild import preload, unbuilt
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.discovery import Finder
from smartcc.rebuild.project import Link
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.shared import Shared
from smartcc.store import recordings
from smartcc.store.recordings import Recording
from smartcc.toolchain.pgo import profile
from smartcc.tune import estimates, scoping
from smartcc.tune.building import LinkBuilder
from smartcc.tune.counters import Counters
from smartcc.tune.job import Job
from smartcc.tune.layout import Layout
from smartcc.tune.recording import collecting, substitution


@dataclass(frozen=True)
class Ready:
    """The command's ``program`` is to run with these further ``variables``."""

    recording: Recording
    program: str
    variables: dict[str, str]


def prepare(job: Job) -> Ready:
    """Prepare to record the command of the job's workload, whose folder is the project's."""
    argv, folder, home = job.workload.argv, job.workload.folder, job.replay.home
    if not (program := shutil.which(argv[0])):
        raise SmartccError(f"there is no program {argv[0]}; check its name.")
    layout = Layout(folder, job.replay, programs := _built_by_smartcc(program, job.replay))
    if not layout.outputs:
        layout.require_units()
        raise SmartccError(
            f"only static libraries are under {folder}; run a program that links them."
        )
    layout.add_copies()
    name = f"{os.urandom(6).hex()}-{os.urandom(12).hex()}"
    label, paths = layout.outputs[0].call.compiler.label, [link.path for link in layout.outputs]
    recording = Recording(
        name, shlex.join(argv), folder, time.time(), label, paths, programs, {}, {}
    )
    home.make(recordings.FOLDER, name, collecting.BUILDS)
    try:
        collecting.mark_as_running(home, name)
        return _with_builds(job, layout, recording, program)
    except BaseException:
        recordings.drop(home, recording)
        raise


def _with_builds(job: Job, layout: Layout, recording: Recording, program: str) -> Ready:
    replay, links, deadline = job.replay, layout.outputs, job.budget.latest
    builds = recording.place(replay.home).resolve() / collecting.BUILDS
    stamps = {path: _stamp(path) for path in layout.places}
    whole = Builder(layout.project, replay, job.options.jobs, job.room)
    links = _up_to_date(job, whole, links, recording.programs)
    builder = LinkBuilder(whole, job.options.allowed)
    to_build = 2 * estimates.seconds_to_compile(builder.builder, layout.units)
    job.progress.say(
        f"building with counters, which takes about {max(to_build, 1):.0f} s the first time"
    )
    units = scoping.widest_scope(job, whole, Shared(), deadline, layout.project.units).hot
    root, (spare, secret) = builds / collecting.ROOT, collecting.spare_folders(recording)
    macros = [profile.text_macro("SPARE", spare), profile.text_macro("SECRET", secret)]
    own_path = preload.object_file(
        "own_path", links[0].call, [profile.text_macro("ROOT", str(root))], replay, deadline
    )
    counts = recording.counts(replay.home)
    counters = Counters.build(builder, links, set(units), counts, macros, deadline, [own_path])
    for link, fault in counters.faults.items():
        job.progress.say(f"leaving {os.path.relpath(link.path)} out, as with counters it {fault}")
    layout.keep(counters.files)
    redirector = shutil.copy(substitution.redirector(links[0].call, replay), builds)
    variables = substitution.variables(str(redirector), layout.places, counters.files, root)
    variables["SMARTCC_ROOT"] = str(root)
    for name in [each for each in variables if each.startswith("SMARTCC_FROM_")]:
        variables[name.replace("FROM", "STAMP")] = stamps[variables[name]]
    (builds / collecting.PLACES).write_bytes(os.fsencode("\0".join(layout.places)))
    counted = [link.path for link in counters.files]
    recording = replace(
        recording, outputs=counted, sources=counters.sources, functions=counters.functions
    )
    recordings.store(replay.home, recording)
    if os.path.realpath(program) in layout.places:  # which may be static, and so load nothing
        program = f"{root}{os.path.realpath(program)}"
    return Ready(recording, program, variables)


def _up_to_date(job: Job, builder: Builder, links: list[Link], programs: list[str]) -> list[Link]:
    """The links whose sources are still what they were built from. The others run as they are."""
    changes = {link: unbuilt.change_in(link, builder, job.budget.latest) for link in links}
    kept = [link for link in links if not changes[link]]
    for link in (each for each in links if changes[each]):
        changed, output = map(os.path.relpath, (changes[link], link.path))
        cause = f"{changed} has changed since {output} was built"
        if link.path in programs or not kept:
            raise SmartccError(
                f"{cause}, so a recording would run other code; build it again, from clean if the "
                "build finds nothing to do."
            )
        job.progress.say(f"{cause}, so that runs as it is and is not recorded")
    return kept


def _stamp(path: str) -> str:
    """Return a file's size and time, in the format of share/runtime/redirect.c."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


def _built_by_smartcc(program: str, replay: Replay) -> list[str]:
    """The output of the link that made this program, if smartcc ran one."""
    with contextlib.suppress(SmartccError):
        if Path(program).read_bytes()[:4] == b"\x7fELF":
            return [Finder(replay).project(program).path]
    return []
