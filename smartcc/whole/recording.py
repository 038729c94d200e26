"""Making ready for a recording: the builds that count, and the command that runs on them."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.kd import recordings
from smartcc.kd.recordings import Recording
from smartcc.rebuild import preload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.discovery import Finder
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.shared import Shared
from smartcc.toolchain.pgo import profile
from smartcc.tune import estimates
from smartcc.tune.job import Job
from smartcc.whole import collecting, learning, substitution
from smartcc.whole.building import LinkBuilder
from smartcc.whole.counters import Counters
from smartcc.whole.layout import Layout


@dataclass(frozen=True)
class Ready:
    """The command's ``program`` is to run with these further ``variables``."""

    recording: Recording
    program: str
    variables: dict[str, str]


def prepare(job: Job) -> Ready:
    """The job's workload has the command. Its folder is the project's."""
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
    whole = Builder(layout.project, replay, job.options.jobs, job.room)
    builder = LinkBuilder(whole, job.options.allowed)
    to_build = 2 * estimates.seconds_to_compile(builder.builder, layout.units)
    job.progress.say(
        f"building with counters, which takes about {max(to_build, 1):.0f} s the first time"
    )
    units = learning.widest_scope(job, layout, builder, Shared(), links, deadline).hot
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
    (builds / collecting.PLACES).write_bytes(os.fsencode("\0".join(layout.places)))
    recording = replace(recording, sources=counters.sources, functions=counters.functions)
    recordings.store(replay.home, recording)
    if os.path.realpath(program) in layout.places:  # which may be static, and so load nothing
        program = f"{root}{os.path.realpath(program)}"
    return Ready(recording, program, variables)


def _built_by_smartcc(program: str, replay: Replay) -> list[str]:
    """The link that made it, if there is one."""
    with contextlib.suppress(SmartccError):
        if Path(program).read_bytes()[:4] == b"\x7fELF":
            return [Finder(replay).project(program).path]
    return []
