"""``smartcc doctor``: checks which of the required and optional tools are installed."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import math
import os
import shutil
import sqlite3
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from smartcc.cli import output
from smartcc.commands.invocation import Invocation
from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.errors import SmartccError, complaint
from smartcc.link import allocation, allocators, fast_runtime
from smartcc.link.request import Unfit
from smartcc.store import database, housekeeping, starter
from smartcc.store.file_store import Memo
from smartcc.store.home import Home, shared
from smartcc.store.registry import Registry
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG, GCC, Compiler
from smartcc.toolchain.pgo import profile

_COUNTING = "int main(void) { volatile int n; for (n = 0; n < 15000000; n++) {} return 0; }\n"
_MUCH_NOISE = 0.05
_FOR_TUNING = (
    "smartcc.tune.pipeline",
    "scipy.sparse.linalg",
    "sklearn.svm",
    "pandas",
)


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str
    required: bool = False


def run(arguments: argparse.Namespace) -> int:
    environment = dict(os.environ)
    with tempfile.TemporaryDirectory() as fresh, closing(Scratch(environment)) as scratch:
        tools = Tools(Memo(Home(fresh)), scratch)  # an empty cache, so that every probe runs
        checks = [*_compilers(tools), *_state(Settings(environment)), _libraries()]
        checks += _machine(tools) if checks[0].ok and checks[-1].ok else ()
    if shutil.which("ar") is None:
        checks.append(Diagnosis("ar", False, "install binutils to tune through static libraries"))
    failed = [check for check in checks if check.required and not check.ok]
    lines = ["smartcc cannot work here yet." if failed else "smartcc is ready."]
    lines += [
        f"{'ok' if check.ok else 'FAILED' if check.required else 'note':<8}"
        f"{check.name:<15}{check.detail}"
        for check in checks
    ]
    if not failed:
        lines.append("Next, in your project: smartcc build")
    output.result(arguments, {"ok": not failed, "checks": list(map(asdict, checks))}, lines)
    if failed:
        raise SmartccError(failed[0].detail)
    return 0


def _compilers(tools: Tools) -> Iterator[Diagnosis]:
    clangs: dict[str, Compiler] = {}
    for label, name in (("C compiler", "smartcc"), ("C++ compiler", "smartc++")):
        required = name == "smartcc"
        try:
            invocation = Invocation(name, [], tools.scratch.environment)
            compiler = tools.identify(invocation.compiler, invocation.file)
        except (SmartccError, ChildProcessError) as error:
            yield Diagnosis(label, False, str(error), required)
            continue
        if compiler is None:
            detail = (
                f"{invocation.file} is neither gcc nor clang, so builds stay stock; name either."
            )
            yield Diagnosis(label, False, detail, required)
            continue
        yield Diagnosis(label, True, f"{compiler.label} ({invocation.file})", required)
        if required:
            yield from _allocators(tools, compiler)
            yield _fast_paths(tools, compiler)
        if compiler.family == CLANG:
            clangs.setdefault(compiler.major, compiler)
    for major, clang in clangs.items():
        advice = f"install LLVM {major} (on Debian: apt install llvm-{major})"
        for tool, use in (("opt", "pass order"), (profile.MERGE_TOOL, "PGO")):
            path = tools.llvm_tool(clang, tool)
            yield Diagnosis(tool, bool(path), path or f"needed for {use}; {advice}")
        polly = bool(tools.accepted_settings(clang, {"polly": "on"}))
        yield Diagnosis(
            "Polly", polly, "built in" if polly else "use a clang that was built with Polly"
        )


def _allocators(tools: Tools, compiler: Compiler) -> Iterator[Diagnosis]:
    if small := allocation.installed(compiler, knobs.SMALL_BLOCKS, tools):
        how = f"programs will need {small[1]}" if small[1] else "linked statically"
    else:
        how = "it needs mimalloc, glibc 2.34, x86-64 or AArch64, and no limit on address space"
    yield Diagnosis(knobs.SMALL_BLOCKS, bool(small), how)
    for name, (library, package) in allocators.LIBRARIES.items():
        found = bool(allocation.installed(compiler, name, tools))
        advice = f"for --allow malloc, install {library} (on Debian: apt install {package})"
        yield Diagnosis(name, found, library if found else advice)


def _fast_paths(tools: Tools, compiler: Compiler) -> Diagnosis:
    try:
        fast_runtime.Runtime(compiler, tools).conversion(fast_runtime.FROM_CHARS)
    except Unfit as unfit:
        return Diagnosis("fast paths", False, str(unfit))
    return Diagnosis("fast paths", True, "libstdc++.a")


def _libraries() -> Diagnosis:
    """Check the libraries that only ``tune`` imports, which may be missing or incompatible."""
    for name in _FOR_TUNING:
        try:
            importlib.import_module(name)
        except Exception as error:  # an extension built for another numpy may raise anything
            detail = f"tune needs {name}, which fails to load ({error}); reinstall smartcc."
            return Diagnosis("libraries", False, detail, True)
    return Diagnosis("libraries", True, "all that tune needs can be loaded", True)


def _machine(tools: Tools) -> Iterator[Diagnosis]:
    """Check that a small program links, and measure the noise by timing it against itself."""
    from smartcc.measure.calibration import calibrate
    from smartcc.measure.clock import Clock, Deadline
    from smartcc.measure.harness import AUTO
    from smartcc.measure.running import Runner
    from smartcc.measure.scoring import Time
    from smartcc.measure.workload import Workload

    invocation = Invocation("smartcc", [], tools.scratch.environment)
    with tempfile.TemporaryDirectory() as name:
        source, program = Path(name, "count.c"), Path(name, "count")
        source.write_text(_COUNTING)
        linked = tools.scratch.run([*invocation.stock, "-O2", str(source), "-o", str(program)])
        advice = (
            "install binutils and the C library's files (on Debian: apt install build-essential)"
        )
        yield Diagnosis(
            "linker",
            not linked.status,
            f"failed{complaint(linked.stderr)}; {advice}" if linked.status else "works",
        )
        runs, deadline = Path(name, "runs").resolve(), Deadline(Clock(60))
        with contextlib.suppress(SmartccError, OSError):  # a cross compiler's program does not run
            runner = Runner(Workload(("count",), name), runs)
            timer = Time(harness := calibrate(runner, program, AUTO, 5, deadline, [str(runs)]))
            samples = [timer.sample(program, program, deadline) for _ in range(6)]
            noise = statistics.stdev(math.log(a / b) for a, b in samples)
            advice = "; tune will confirm only large gains" if noise > _MUCH_NOISE else ""
            yield Diagnosis(
                "timing", not advice, f"{harness.method}, with a noise of {noise:.1%}{advice}"
            )


def _state(settings: Settings) -> Iterator[Diagnosis]:
    project = settings.project(os.getcwd())
    files = ", ".join(file.path for file in (project, settings.user) if file.values)
    faults = settings.faults(project)
    yield Diagnosis(
        "settings", not faults, f"{faults[0]}." if faults else files or "defaults", True
    )
    yield Diagnosis("CMake file", os.path.exists(cmake := shared("cmake", "smartcc.cmake")), cmake)
    yield from _store(settings)
    try:
        Registry(settings.home).registrations()
    except SmartccError as error:
        yield Diagnosis("background", False, str(error))
    whole = all(starter.vetted(family) for family in (GCC, CLANG))
    detail = str(starter.FOLDER) if whole else "the starter KD is missing; reinstall smartcc."
    yield Diagnosis("starter KD", whole, detail, True)


def _store(settings: Settings) -> Iterator[Diagnosis]:
    home = settings.home
    try:
        if not database.is_whole(home):
            database.set_aside(home)
        database.connect(home).close()
        yield Diagnosis("KD", True, home.database, True)
        used, limit = housekeeping.size(home.folder), settings.amount("disk_limit")
        advice = "; run `smartcc kd prune`, or raise disk_limit" if used > limit else ""
        yield Diagnosis("disk", used <= limit, f"{used / 1e6:.0f} of {limit / 1e6:.0f} MB{advice}")
    except (SmartccError, OSError, sqlite3.Error) as error:
        sentence = (
            str(error)
            if isinstance(error, SmartccError)
            else f"cannot use {home.database}: {error}."
        )
        yield Diagnosis("KD", False, sentence, True)
    for aside in database.files_set_aside(home):
        advice = "tune again, or `smartcc kd import` an export, and then delete it"
        yield Diagnosis("earlier KD", False, f"{aside} was damaged, and so set aside; {advice}")
