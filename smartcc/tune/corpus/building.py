"""A fetched program's own build, run through smartcc so that the journal shows its units."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from smartcc.commands import own_code
from smartcc.commands.invocation import CHAIN, OWN_NAMES
from smartcc.errors import SmartccError, complaint
from smartcc.measure import processes
from smartcc.measure.processes import Launch, Limits
from smartcc.rebuild import discovery
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.store.settings.lookup import Settings
from smartcc.tune.corpus import fetching
from smartcc.tune.corpus.manifest import PackagedProgram

_STEERING = (CHAIN, "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "CPPFLAGS", "LDFLAGS", "LDLIBS", "LIBS")


def build(program: PackagedProgram, flags: str, replay: Replay) -> tuple[Project, Path]:
    """Build the program, and return it with the fresh copy of its package that holds its inputs."""
    settings, tree = Settings(dict(os.environ)), replay.new_folder()
    fetching.unpack(program.package, settings.home, tree)
    environment = _environment(program, flags, settings, replay)
    for key, script in ("build", program.build), ("generate", program.generate):
        job = Launch(["/bin/sh", "-ec", script], str(tree), environment, *_logs(replay))
        (finished,) = processes.run([job], Limits(), replay.clock)
        if finished.status or finished.exceeded:
            said = processes.describe(finished) + complaint(job.stderr.read_bytes())
            raise SmartccError(f"the {key} command of {program.name} {said}; correct it.")
    if not (executable := tree / program.executable).is_file():
        raise SmartccError(
            f"the build of {program.name} made no file {program.executable}; "
            "name its program with the key 'executable'."
        )
    try:
        return discovery.find_project(str(executable), replay), tree
    except SmartccError:
        raise SmartccError(
            f"no unit of {program.name} can be tuned; its build must compile and link "
            f"{program.executable} with $CC $CFLAGS or $CXX $CXXFLAGS."
        ) from None


def _logs(replay: Replay) -> tuple[Path, Path]:
    return replay.new_path(), replay.new_path()


def _environment(
    program: PackagedProgram, flags: str, settings: Settings, replay: Replay
) -> dict[str, str]:
    """Return the environment for a package's build.

    ``$CC`` and ``$CXX`` are this very smartcc, which only records what the compiler does.
    """
    launchers, variables = replay.new_folder(), {}
    python, *words = own_code.command("smartcc.launch", "sys.argv[1:]")
    for name, key in OWN_NAMES.items():
        start = shlex.join([python, "-E", *words])
        (launchers / name).write_text(f'#!/bin/sh\nexec {start} {name} "$@"\n')
        (launchers / name).chmod(0o755)
        real = settings.look_up(key)[0]
        is_path = "/" in (real if os.path.isfile(real) else real.partition(" ")[0])
        variables[f"SMARTCC_{key.upper()}"] = os.path.abspath(real) if is_path else real
        variables[key.upper()] = name
    variables |= {
        "PATH": os.pathsep.join([str(launchers), *os.get_exec_path()]),
        "SMARTCC_HOME": replay.home.folder,
        "SMARTCC_MODE": "off",
        "CFLAGS": flags,
        "CXXFLAGS": flags,
        "CORPUS": str(program.folder),
        "PYTHON": sys.executable,
    }
    return {name: v for name, v in replay.environment(variables).items() if name not in _STEERING}
