"""``smartcc flags``."""

from __future__ import annotations

import argparse
import os
import shlex
from contextlib import closing
from pathlib import Path

from smartcc.analysis.unit_analysis import AnalysisFailed
from smartcc.cli import output
from smartcc.cli.shipping import fragments, options
from smartcc.errors import SmartccError
from smartcc.store import database
from smartcc.store.file_store import Memo
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain.compiler import GCC

_USE = {"make": "make -f Makefile -f {}", "cmake": "include({}) in CMakeLists.txt"}


def run(arguments: argparse.Namespace) -> int:
    settings, root, tool = Settings(dict(os.environ)), Path.cwd(), arguments.format
    try:
        with closing(database.connect(settings.home)) as connection:
            plan = options.gather(root, settings, connection)
    except AnalysisFailed as error:
        raise SmartccError(f"{error}; make sure that it builds, then ask again.") from None
    if plan.losses and not (plan.units or plan.links):
        raise SmartccError(f"plain options cannot give {min(plan.losses)}; use `smartcc lock`.")
    if not (plan.units or plan.links):
        raise SmartccError(
            f"nothing that was built under {root} has a tuned or locked result; build with "
            "CC=smartcc, and tune."
        )
    for loss in sorted(plan.losses):
        output.say(f"plain options cannot give {loss}, so that is left out.")
    folder, path = Path(arguments.output or root).resolve(), None
    files = folder / fragments.FOLDER
    if tool:
        path = fragments.write(plan, tool, root, folder)
    else:
        if not arguments.output:
            files = Path(Memo(settings.home).folder_for(("flags", str(root))))
        fragments.write_files(plan, files)

    def spelled(flags: list[str]) -> list[str]:
        return [flag.replace(options.FILES, str(files)) for flag in flags]

    units = {name: spelled(flags + level) for name, (flags, level) in sorted(plan.units.items())}
    links = {name: spelled(flags) for name, flags in plan.links.items()}
    if path:
        use = _USE[tool].format(shlex.quote(os.path.relpath(path)))
        lines = [f"Wrote {path}, for {plan.compiler}. To build with it: {use}"]
        if plan.versions:
            given = output.count(len(plan.others.units[GCC]), "unit")
            lines.append(
                f"With any other gcc or clang, it gives up to {given} the portable profile."
            )
        if names := plan.others.left_out:
            lines.append(
                f"Other compilers build {output.count(len(names), 'unit')} as stock, such as "
                f"{min(names)}, because only smartcc can keep their results the same."
            )
    else:
        lines = [f"# for {plan.compiler}"]
        lines += (f"{name}: {shlex.join(flags)}" for name, flags in units.items())
        lines += (f"link of {name}: {shlex.join(flags)}" for name, flags in links.items())
        if plan.other_links:
            lines.append(f"any other link: {shlex.join(plan.other_links)}")
    data = {"compiler": plan.compiler, "units": units, "links": links, "path": path and str(path)}
    output.result(arguments, data, lines)
    return 0
