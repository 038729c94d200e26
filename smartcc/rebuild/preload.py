"""The small pieces of C in share/runtime that a build or a workload's processes may need."""

from __future__ import annotations

from dataclasses import replace

from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.workload import Workload
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.store.home import shared
from smartcc.toolchain.unit import Call


def library(name: str, call: Call, replay: Replay, deadline: Deadline) -> str:
    """Build one of these files as a shared library with the call's compiler, or raise Rejected."""
    flags = ["-shared", "-nodefaultlibs", "-lrt", "-lpthread", "-lc", "-lgcc"]
    return _compile(name, call, flags, ".so", replay, deadline)


def object_file(name: str, call: Call, flags: list[str], replay: Replay, deadline: Deadline) -> str:
    return _compile(
        name, call, [*call.command.target_words(), *flags, "-c"], ".o", replay, deadline
    )


def _compile(
    name: str, call: Call, flags: list[str], suffix: str, replay: Replay, deadline: Deadline
) -> str:
    path, source = str(replay.new_path(suffix)), ["-x", "c", shared("runtime", f"{name}.c")]
    replay.run(
        call, [[call.compiler.path, "-O2", "-w", "-fPIC", *source, "-o", path, *flags]], deadline
    )
    return path


def redirected(
    workload: Workload, project: Project, replay: Replay, always: bool = False
) -> Workload:
    """The workload, made to use each build's files wherever it would use the user's."""
    originals = workload.originals or tuple(link.found_at for link in project.links)
    workload = replace(workload, originals=originals)
    if not (always or workload.indirect) and len(project.links) == 1:
        return workload
    try:
        redirector = library("redirect", project.links[0].call, replay, Deadline(replay.clock))
    except Rejected as rejection:
        raise SmartccError(
            f"the helper for shared libraries and --target {rejection}; it needs glibc."
        ) from None
    # Python would otherwise write into the user's tree on its first run.
    environment = {"PYTHONDONTWRITEBYTECODE": "1"} | workload.environment
    return replace(workload, redirector=redirector, environment=environment)
