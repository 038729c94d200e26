"""``smartcc background``."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import shutil
from contextlib import closing
from typing import Any

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.store.registry import Registration, Registry, is_project
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import knobs

_INSTRUCTION_SETS = {name for name, knob in knobs.ON_REQUEST.items() if knob == knobs.NATIVE}
_AT_WORK = ("tuning", "waiting:", "took")
# A registration is stored permanently, so it holds no variable that may be a secret.
_WORKLOAD_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "LANG", "LC_ALL", "TZ")


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(dict(os.environ))
    actions = {"add": _add, "list": _list, "remove": _remove, "stop": _stop, "log": _log}
    actions |= {"on": _switch_on, "off": _switch_off}
    data, lines = actions[arguments.action](arguments, settings, Registry(settings.home))
    output.result(arguments, data, lines)
    return 0


def overview(registry: Registry) -> tuple[dict[str, Any], list[str]]:
    pid, programs = registry.worker(), []
    for each in registry.registrations():
        state = registry.notes(each["program"]).get("state", "waiting for its next link")
        if pid is None and state.startswith(_AT_WORK):
            state = "interrupted; it resumes after its next link"
        programs.append({"program": each["program"], "workload": each["command"], "state": state})
    worker = f"a worker is running (process {pid})" if pid else "no worker is running"
    lines = [f"{output.count(len(programs), 'program')} registered for the background; {worker}"]
    lines += (f"  {each['program']}: {each['state']}" for each in programs)
    return {"running": pid is not None, "pid": pid, "programs": programs}, lines


_Result = tuple[dict[str, Any], list[str]]


def _add(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    from smartcc.measure.clock import Clock
    from smartcc.rebuild.discovery import find_project
    from smartcc.rebuild.replay import Replay
    from smartcc.tune.strategies import table

    file, registration = _registration(arguments, settings)
    if is_project(registration):
        arguments.usage_error("name the program and its arguments, or use `smartcc background on`")
    with closing(Replay(settings.home, Clock(math.inf))) as replay:
        project = find_project(file, replay)
    table.STRATEGIES[arguments.strategy].check_suits(project.units[0].compiler.family)
    outputs = [link.path for link in project.links]
    registry.register(registration | {"program": project.path, "outputs": outputs})
    return {"program": project.path}, [
        f"{project.path} will be tuned in the background after each link."
    ]


def _switch_on(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    from smartcc.driver import spawn
    from smartcc.measure.clock import Clock
    from smartcc.rebuild.replay import Replay
    from smartcc.tune.background import private_tree
    from smartcc.tune.inventory import Inventory

    folder, registration = _registration(arguments, settings)
    if not is_project(registration):
        arguments.usage_error("give no workload here; register that with `smartcc background add`")
    if not private_tree.is_possible():
        raise SmartccError(f"{private_tree.NO_NAMESPACES}.")
    with closing(Replay(settings.home, Clock(math.inf))) as replay:
        inventory = Inventory.find(folder, arguments.test, replay, output.say, may_be_empty=True)
    if not (outputs := inventory.layout.links_to_watch):
        raise SmartccError(f"nothing has been linked under {folder}; build its tests first.")
    commands = "; ".join(command for _, command in inventory.sources)
    registry.register(registration | {"program": folder, "outputs": outputs, "command": commands})
    spawn.wake(settings.home, outputs[0], settings.environment)
    where = "in a copy of the tree and with an empty home folder"
    runs = [f"  it runs `{each.as_typed_in(folder)}`, {where}" for each in inventory.suites]
    return {"program": folder}, [
        f"{folder} is now tuned in the background, and again when its profile needs renewing.",
        *(runs or ["  it has no tests, so it waits for `smartcc record -- COMMAND`"]),
        "To see how that goes, run: smartcc status",
    ]


def _registration(arguments: argparse.Namespace, settings: Settings) -> tuple[str, Registration]:
    from smartcc.cli import tune
    from smartcc.tune.job import USUAL_SECONDS

    for name in sorted(_INSTRUCTION_SETS.intersection(arguments.allow or ())):
        arguments.usage_error(
            f"--allow {name} needs all units rebuilt at once, so it is only for tune"
        )
    file, workload, options = tune.wishes(arguments, settings)
    return file, {
        "file": os.path.abspath(file),
        "command": str(workload),
        "workload": workload.as_json(),
        "environment": {n: v for n, v in os.environ.items() if n in _WORKLOAD_VARIABLES},
        "options": options.as_json() | {"allow": sorted(options.allow - _INSTRUCTION_SETS)},
        "budget": arguments.budget or USUAL_SECONDS,
        "may_overrun": not arguments.budget,
        "scheduler": arguments.scheduler,
        "output": arguments.output and os.path.abspath(arguments.output),
    }


def _switch_off(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    arguments.program = os.getcwd()
    return _remove(arguments, settings, registry)


def _list(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    return overview(registry)


def _remove(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    named = {os.path.realpath(arguments.program), os.path.abspath(arguments.program)}
    found = [
        each["program"]
        for each in registry.registrations()
        if named & {each["program"], each["file"]}
    ]
    if not found:
        raise SmartccError(f"{arguments.program} is not registered; see `smartcc background list`.")
    is_at_work = registry.notes(found[0]).get("state", "waiting:").startswith(_AT_WORK)
    if (registry.work(found[0]) / "snapshot").exists() or (os.path.isdir(found[0]) and is_at_work):
        _stop(arguments, settings, registry)
    registry.unregister(found[0])
    return {"program": found[0]}, [f"{found[0]} is no longer tuned in the background."]


def _stop(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    """Kill the worker and its children.

    The store survives a kill, and a worker at idle priority might be slow to end by itself.
    """
    if (pid := registry.worker()) is None:
        return {"stopped": None}, ["No worker is running."]
    import psutil

    family: list[psutil.Process] = []
    with contextlib.suppress(psutil.NoSuchProcess):
        (worker := psutil.Process(pid)).suspend()
        family = [worker, *worker.children(recursive=True)]
    for member in reversed(family):
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            if member.pid != pid and os.getpgid(member.pid) == member.pid:
                os.killpg(member.pid, 9)
            member.kill()
    psutil.wait_procs(family, timeout=1)
    shutil.rmtree(registry.folder / "scratch", ignore_errors=True)
    registry.log("stopped by the user")
    return {"stopped": pid}, ["Stopped the worker; it resumes after the next link."]


def _log(arguments: argparse.Namespace, settings: Settings, registry: Registry) -> _Result:
    return {"log": (lines := registry.logged())}, lines or ["No worker has run yet."]
