"""Whole projects, tuned from their tests and from a recording, by this smartcc and by another."""

from __future__ import annotations

import os
import shutil
from contextlib import closing
from pathlib import Path

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import WHOLE, of_kind
from benchmarks.commands import run
from benchmarks.contenders import OTHER, path_to_other_release
from benchmarks.experiments import whole
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from benchmarks.tree import SmartTree
from benchmarks.work import digest
from smartcc.analysis.unit_analysis import Analyst
from smartcc.commands.recorded import Recorded
from smartcc.driver.choosing import fitting
from smartcc.driver.choosing.choice import Chooser
from smartcc.driver.choosing.queries import Queries
from smartcc.link.lto_objects import LtoObjects
from smartcc.link.swap import Swap
from smartcc.store import reading
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.toolchain import knobs

ROWS = [*of_kind(WHOLE), "sqlite"]


def measure(job: Job) -> Figures:
    theirs = by_other_release(case := Case(job))
    tree = _tune_twice(case, "tuned", ours := job.folder / "builds")
    kinds = [each for each in (whole.TESTS, whole.RECORDED) if (ours / each).exists()]
    builds = {STOCK: case.stock} | {each: ours / each for each in kinds}
    builds |= {f"{OTHER} {each.name}": each for each in theirs.iterdir()}
    figures: Figures = {}
    for mode, title in whole.MODES.items():
        samples = case.samples(builds, mode)
        figures[title] = {
            f"{kind}, over {rival.partition(' ')[0]}": estimate(samples, rival, kind)
            for kind in kinds
            for rival in (STOCK, f"{OTHER} {kind}")
            if rival in builds
        }
    return figures | {"with a recording": {"profiled work in LTO, %": _percent_in_lto(tree)}}


def by_other_release(case: Case) -> Path:
    """The folder of its builds, which are made once for each of its versions."""
    path = path_to_other_release()
    version = run(["smartcc", "version"], PATH=path)
    name = f"{OTHER}-{digest(version, case.job.settings.words_for_tune())}"
    return case.kept(name, lambda folder: _tune_twice(case, OTHER, folder, PATH=path))


def _tune_twice(case: Case, name: str, folder: Path, **variables: str) -> SmartTree:
    """Leave in the folder the build from tests, if that is adopted, and that from a recording."""
    tree = case.through_smartcc(name, **variables)
    if case.project.tests and whole.tune(case, tree, whole.TESTS)["adopted"]:
        shutil.copytree(whole.applied(tree, "tests"), folder / whole.TESTS)
    whole.record(case, tree)
    whole.tune(case, tree, whole.RECORDED)
    shutil.copytree(whole.applied(tree, "recorded"), folder / whole.RECORDED)
    return tree


def _percent_in_lto(tree: SmartTree) -> float:
    """The share of the stored profiles' counts that is in units which a link took into LTO."""
    home = Home(tree.variables["SMARTCC_HOME"])
    work: dict[str, int] = {}
    in_lto: set[str] = set()
    with closing(Recorded(home)) as recorded:
        for entry in Journal(home).entries():
            if not (call := recorded.call(entry)):
                continue
            if f"{knobs.LTO}=" in entry.link:
                (decision,) = reading.links_of(home, entry.output)
                swap = Swap(call, LtoObjects(home, call.compiler), "", decision.lto_objects)
                in_lto.update(
                    source for lto_object in swap.lto_objects for source in lto_object.sources
                )
                in_lto.update(
                    os.path.realpath(source)
                    for source, got in entry.treated.items()
                    if f"{knobs.LTO}=" in got["recipe"]
                )
            analyst = Analyst(recorded.tools(call))
            for unit in (each for each in call.units() if each.path in entry.treated):
                choice = Chooser(Queries(home), analyst).tuned(unit)
                if choice and choice.counts:
                    recipe = choice.treatment.recipe
                    counts = fitting.weights(unit, recipe, choice.counts, analyst)[0]
                    work[source := os.path.realpath(unit.path)] = sum(counts.values())
                    if unit.command.asks_for_lto:  # the project has LTO of its own
                        in_lto.add(source)
    return round(100 * sum(work[each] for each in in_lto & work.keys()) / sum(work.values()), 1)
