"""A package that its own command builds, once with stock and once under ``smartcc build``.

The work folder keeps each half in packages/NAME/: what it ships, what it printed, and its costs.
"""

from __future__ import annotations

import json
import resource
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from benchmarks import shipped
from benchmarks.commands import BenchError, environment, say
from benchmarks.job import Job
from benchmarks.results import Figure
from benchmarks.shipped import Contents
from benchmarks.work import digest, locked, once
from smartcc.measure.suites import console
from smartcc.measure.suites.verdicts import TestStatus
from smartcc.store.decisions import this_cpu

BUILT, SAME_TESTS, TUNED = "built", "same tests", "tuned"
WALL, CPU = "wall over stock", "CPU over stock"
_MOST_SECONDS = 3600
_STORED = "adopted verdict refusal speedup interval outputs learned_from".split()


@dataclass(frozen=True)
class Half:
    """A folder with one build's ``archives``, and those ``unpacked``, each in a folder."""

    folder: Path

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def archives(self) -> list[Path]:
        return shipped.archives(self.folder)

    @property
    def unpacked(self) -> Path:
        return self.folder / "unpacked"

    @property
    def costs(self) -> dict[str, float]:
        return dict(json.loads((self.folder / "costs.json").read_text()))

    @property
    def identity(self) -> str:
        """Tells a later step which build it measured."""
        return digest([each.read_bytes() for each in self.archives])

    def tests(self) -> tuple[set[str], set[str]]:
        """The names of the tests that passed, and of the others."""
        with self.log.open("rb") as file:
            verdicts = list(console.read(console.line_starts(file), bool(self.costs["status"])))
        passed = {each.name for each in verdicts if each.status is TestStatus.PASSED}
        return passed, {each.name for each in verdicts if each.status is not TestStatus.PASSED}


@dataclass(frozen=True)
class Packaging:
    """``command`` runs in a copy of ``sources``, and leaves its archives in ``products``.

    ``test`` adds to a half's log what the package's tests print, if the command runs none.
    """

    job: Job
    name: str
    sources: Path
    command: Sequence[str]
    products: str
    variables: Mapping[str, str] = field(default_factory=dict)
    test: Callable[[Half], None] | None = None

    @property
    def folder(self) -> Path:
        return self.job.work.folder / "packages" / self.name

    def stock(self) -> Half:
        """It is built once. A failure is not kept, as nothing could be compared with it."""

        def build(folder: Path) -> None:
            say("  building with stock")
            with self._tree(half := Half(folder)) as tree, half.log.open("wb") as log:
                status = self._run(half, self.command, tree, log, log)
            if status or not half.archives:
                raise BenchError(f"stock ended with status {status}, or no package; see {half.log}")

        return Half(once(self._place("stock"), build))

    def kept_tuned(self) -> Half:
        if not (half := Half(self._place("smartcc"))).archives:
            raise BenchError(f"{half.folder} has no package; build it first, with the same --jobs.")
        return half

    def tuned(self) -> tuple[Half, dict[str, Any]]:
        """It is built anew, with a new state folder. Returns smartcc's report too, if any."""
        say("  building with smartcc")
        folder, settings = self._place("smartcc"), self.job.settings
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        argv = ["smartcc", "build", "--json", "--jobs", str(settings.jobs)]
        argv += [*settings.words_for_build(), "--", *self.command]
        printed = folder / "report.json"
        with self._tree(half := Half(folder)) as tree:
            with printed.open("wb") as out, (folder / "stderr").open("wb") as err:
                self._run(half, argv, tree, out, err, SMARTCC_HOME=str(folder / "state"))
            try:
                report = dict(json.loads(without_folder(printed.read_text(), tree)))
            except ValueError:
                report = {}
            log = tree / (report.get("log") or "")
            half.log.write_bytes(log.read_bytes() if log.is_file() else b"")
        return half, report

    def compare(self) -> dict[str, Figure]:
        """Build both halves. The details behind the figures go to the job's reports."""
        stock, (ours, report) = self.stock(), self.tuned()
        (passed, others), (our_passed, our_others) = stock.tests(), ours.tests()
        before, after = Contents.of(stock.unpacked), Contents.of(ours.unpacked)
        changed, is_built = after.with_other_code(before), not ours.costs["status"]
        faults = {
            "tests that no longer pass": sorted((passed - our_passed) | (our_others - others)),
            "files that only one side ships": sorted(before.names ^ after.names),
            "files with profile counters": after.with_counters,
        }
        lost, strays, counting = faults.values()
        is_sound = is_built and not strays and not counting
        self.job.reports.update(
            stock=stock.costs,
            smartcc=ours.costs | {key: report.get(key) for key in _STORED},
            identity=ours.identity,
            other_code=changed,
            faults={kind: names[:20] for kind, names in faults.items() if names},
        )
        causes = [f"{kind}: {', '.join(names[:3])}" for kind, names in faults.items() if names]
        if not is_built:
            causes = [f"status {ours.costs['status']}"]
        elif bool(report.get("adopted")) != bool(changed):
            causes.append("the report and the shipped code disagree")
        return {
            BUILT: is_sound,
            SAME_TESTS: is_built and not lost and bool(ours.log.stat().st_size),
            "tests passed": f"{len(our_passed)} of stock's {len(passed)}",
            TUNED: is_sound and bool(changed) and bool(report.get("adopted")),
            "ELF files that differ": f"{len(changed)} of {len(before.code)}",
            "stock, s": stock.costs["wall"],
            WALL: round(ours.costs["wall"] / stock.costs["wall"], 2),
            CPU: round(ours.costs["cpu"] / stock.costs["cpu"], 2),
            "verdict": report.get("verdict") or "",
            "cause": "; ".join(filter(None, [*causes, report.get("refusal")])),
        }

    def _place(self, side: str) -> Path:
        job = self.job
        key = digest(self.command, self.variables, job.settings.jobs, job.compiler.version)
        return self.folder / f"{side}-{digest(key, this_cpu())}"

    @contextmanager
    def _tree(self, half: Half) -> Iterator[Path]:
        """A fresh copy. Both halves have one path, since a program's code may depend on it."""
        place = self.folder / "build"
        with locked(self.folder / "build.lock"):
            shutil.rmtree(place, ignore_errors=True)
            tree = shutil.copytree(self.sources, place / "tree", symlinks=True)
            yield tree
            for archive in shipped.archives(tree / self.products):
                shipped.unpack(archive, half.unpacked / archive.name)
                shutil.move(archive, half.folder)
        if self.test and half.archives:
            self.test(half)

    def _run(
        self,
        half: Half,
        argv: Sequence[str],
        tree: Path,
        out: IO[bytes],
        err: IO[bytes],
        **variables: str,
    ) -> int:
        compiler = self.job.compiler
        named = {} if compiler.cc == "gcc" else {"CC": compiler.cc, "CXX": compiler.cxx}
        named["CCACHE_DIR"] = str(
            half.folder / "ccache"
        )  # Meson uses one, and each side's is empty
        start, used = time.monotonic(), _cpu_seconds()
        status = subprocess.call(
            ["timeout", "--foreground", "--kill-after=60", str(_MOST_SECONDS), *argv],
            cwd=tree,
            env=environment({**named, **self.variables, **variables}),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        seconds = {"wall": time.monotonic() - start, "cpu": _cpu_seconds() - used}
        costs = {"status": status} | {kind: round(each, 3) for kind, each in seconds.items()}
        (half.folder / "costs.json").write_text(json.dumps(costs))
        return status


def without_folder(report: str, tree: Path) -> str:
    """Make a report's paths relative to the tree, so that stored results name no machine's."""
    return report.replace(str(tree), ".")


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
