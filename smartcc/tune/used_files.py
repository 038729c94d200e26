"""Finding the files that a command runs or loads, and that smartcc built."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.link.inputs import first_bytes
from smartcc.measure import calibration, checking, redirection
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import Refused
from smartcc.measure.processes import Limits
from smartcc.measure.running import Runner
from smartcc.measure.workload import EXE, Workload
from smartcc.rebuild import preload
from smartcc.rebuild.discovery import Finder
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials import bench
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain import digests, elf
from smartcc.toolchain.command import Command

_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/")


@dataclass(frozen=True)
class Subject:
    """What is compared.

    The ``workload`` is seen to use the files of ``used``. The ``project`` also has the libraries
    that those were linked with, which stock's build of an installed copy may load instead.
    """

    workload: Workload
    project: Project
    used: list[Link]


def of_target(target: str, workload: Workload, replay: Replay) -> Subject:
    project = Finder(replay).project(target)
    bench.require_a_way_to_run(target, project, workload)
    return Subject(workload, project, project.links)


def of_command(workload: Workload, replay: Replay, say: Callable[[str], None]) -> Subject:
    """Run the workload once as it is, to see what it uses."""
    name, *arguments = workload.argv
    if not (path := shutil.which(name)):  # it is a file here
        workload = replace(workload, argv=(path := os.path.abspath(name), *arguments))
    program = os.path.realpath(path)
    loaded = _loaded(workload, replay)
    # A statically linked program loads nothing, not even itself.
    projects = _projects([*dict.fromkeys([program, *loaded])], replay, say)
    if not projects:
        raise SmartccError(
            f"`{workload}` runs and loads nothing that smartcc built as it is now; build with "
            "`smartcc build` or CC=smartcc first, and start a statically linked program directly."
        )
    used = [each.links[0] for each in projects]
    links: dict[str, Link] = {}
    for link in (*used, *(link for each in projects for link in each.links)):
        links.setdefault(link.found_at, link)
    scripts = [workload.serve] if workload.serve else workload.scripts
    is_direct = used[0].found_at == program and all(EXE in each for each in scripts)
    workload = replace(workload, indirect=not is_direct)
    return Subject(_finding_libraries(workload, used), Project([*links.values()]), used)


def _loaded(workload: Workload, replay: Replay) -> list[str]:
    """The programs and libraries that a run loads, in the order of their first use."""
    if not (links := _links(replay)):
        raise SmartccError("smartcc has built no program; run `smartcc build` first.")
    nearest = max(links, key=lambda e: (Path(e.folder).is_relative_to(workload.folder), e.started))
    deadline, log = Deadline(replay.clock), replay.new_path()
    try:
        library = preload.library("loaded", replay.call(nearest), replay, deadline)
    except Rejected as rejection:
        raise SmartccError(
            f"the helper that sees what a command loads {rejection}; it needs glibc."
        ) from None
    log.touch()
    variables = redirection.variables(library, (), (), workload.environment)
    variables |= {"SMARTCC_LOADED": str(log), "PYTHONDONTWRITEBYTECODE": "1"}
    as_it_is = replace(workload, indirect=True)
    with calibration.first_run(as_it_is, bench.own_files(workload, replay)):
        # A run needs some file as its build, which an indirect workload does not start.
        runner = Runner(as_it_is, replay.new_folder())
        runs = runner.run([Path(library)], Limits(), deadline, variables)
    try:
        checking.require_success(runs)
    except Rejected as rejection:
        raise Refused(workload, rejection) from None
    return os.fsdecode(log.read_bytes()).split("\0")[:-1]


def _links(replay: Replay) -> list[Entry]:
    entries = Journal(replay.home).entries()
    return [each for each in entries if Command(each.words).links and os.path.isdir(each.folder)]


def _projects(paths: Sequence[str], replay: Replay, say: Callable[[str], None]) -> list[Project]:
    """The project of each file that smartcc built, also if it was stripped, copied or moved."""
    finder, projects, faults = Finder(replay), [], {}
    built = {each.known_code() for each in _links(replay)}
    for path in (each for each in paths if first_bytes(each).startswith(elf.MAGIC)):
        is_built = digests.of_code(path) in built
        if is_built or not path.startswith(_SYSTEM):  # a moved file is known only by a new link
            try:
                projects.append(finder.project(path))
            except SmartccError as error:
                if is_built:
                    faults[os.path.relpath(path)] = error
    for name, fault in faults.items():
        if not projects:
            raise fault
        say(f"{name} is used as it is on both sides, as {fault}")
    return projects


def _finding_libraries(workload: Workload, used: Sequence[Link]) -> Workload:
    """Let stock's build of an installed copy find the libraries that the copy finds.

    Installing may have given the copy another run path than its link did.
    """
    folders = [os.path.dirname(link.found_at) for link in used if link.is_library]
    if not folders or all(link.found_at == link.path for link in used):
        return workload
    given = filter(None, [workload.environment.get("LD_LIBRARY_PATH")])
    path = {"LD_LIBRARY_PATH": ":".join(dict.fromkeys([*given, *folders]))}
    return replace(workload, environment=workload.environment | path)
