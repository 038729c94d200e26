"""The two small libraries of share/runtime that a workload's processes may have to load."""

from __future__ import annotations

from dataclasses import replace

from smartcc.errors import SmartccError
from smartcc.kd.home import shared
from smartcc.measure.timing import Rejected
from smartcc.measure.workload import Workload
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay


def library(name: str, project: Project, replay: Replay) -> str:
    """Build one with the project's compiler, or raise Rejected."""
    call, path = project.links[0].call, str(replay.new_folder() / f"{name}.so")
    source = ["-x", "c", shared("runtime", f"{name}.c")]
    step = [call.compiler.path, "-O1", "-w", "-shared", "-fPIC", *source, "-o", path]
    replay.run(call, [[*step, "-nodefaultlibs", "-lrt", "-lc", "-lgcc"]])
    return path


def redirected(workload: Workload, project: Project, replay: Replay) -> Workload:
    """The workload, made to use each build's files wherever it would use the user's."""
    if not workload.indirect and len(project.links) == 1:
        return workload
    try:
        redirector = library("redirect", project, replay)
    except Rejected as rejection:
        raise SmartccError(
            f"the helper for shared libraries and --target {rejection}; it needs glibc."
        ) from None
    # Python would otherwise write into the user's tree on its first run.
    environment = {"PYTHONDONTWRITEBYTECODE": "1"} | workload.environment
    originals = tuple(link.found_at for link in project.links)
    return replace(workload, originals=originals, redirector=redirector, environment=environment)
