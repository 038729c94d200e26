"""smartcc's builds with ``recommended`` and with nothing allowed, which the work folder keeps."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.case import STOCK, Case
from benchmarks.commands import say, shell
from benchmarks.experiments import whole
from benchmarks.timing import Side
from benchmarks.tree import SmartTree, Tree
from benchmarks.work import digest
from smartcc.store.home import PACKAGE, shared

NO_RUN, RECORDED = "recommended, no run", "recommended, recorded"
PLAIN_NO_RUN, PLAIN_RECORDED = "nothing allowed, no run", "nothing allowed, recorded"
_RECOMMENDED = {"SMARTCC_ALLOW": "recommended"}
_STORED = "adopted verdict refusal link time_in advice seconds".split()
_FACTS = "facts.json"
Facts = dict[str, Any]


@cache
def this_smartcc() -> str:
    """A digest of smartcc's code and data."""
    files = sorted({*Path(PACKAGE).rglob("*"), *Path(shared()).rglob("*")})
    sources = (each for each in files if each.is_file() and each.suffix != ".pyc")
    return digest([digest(each.read_bytes()) for each in sources])


class AllowedBuilds:
    """A kept build is made again only if it is another smartcc's, and ``renew`` is asked for."""

    def __init__(self, case: Case, renew: bool) -> None:
        self._case, self._renew = case, renew
        self.folders: dict[str, Path] = {}
        self.facts: dict[str, Facts] = {}

    def add(self, name: str) -> None:
        is_recorded = name in (RECORDED, PLAIN_RECORDED)

        def fill(folder: Path) -> None:
            facts = self._recorded(name, folder) if is_recorded else self._with_no_run(folder)
            (folder / _FACTS).write_text(json.dumps(facts | {"smartcc": this_smartcc()}))

        key = (name, self._case.job.settings.words_for_tune()) if is_recorded else "no run"
        folder, self.facts[name] = self._kept(f"smartcc-{digest(key)}", fill)
        self.folders[name] = folder / name

    def _kept(self, key: str, fill: Callable[[Path], None]) -> tuple[Path, Facts]:
        folder = self._case.kept(key, fill)
        facts = json.loads((folder / _FACTS).read_text())
        if self._renew and facts["smartcc"] != this_smartcc():
            shutil.rmtree(folder)
            return self._kept(key, fill)
        return folder, facts

    def _with_no_run(self, folder: Path) -> Facts:
        """Both builds, and stock's, run at once so that their CPU times can be compared."""
        say("  building with no run")
        job, project = self._case.job, self._case.project
        trees = {
            STOCK: Tree(job, project, STOCK, JOBS="1"),
            PLAIN_NO_RUN: SmartTree(job, project, "plain-no-run", JOBS="1"),
            NO_RUN: SmartTree(job, project, "no-run", JOBS="1", **_RECOMMENDED),
        }
        sides = {n: Side(shell(project.make), t.folder, t.variables) for n, t in trees.items()}
        seconds, _ = self._case.at_once(sides)
        for name in PLAIN_NO_RUN, NO_RUN:
            trees[name].products(folder / name)
        return {"build_seconds": seconds}

    def _recorded(self, name: str, folder: Path) -> Facts:
        """If tune adopts nothing, the first build counts, since a user is left with that."""
        case, is_allowed = self._case, name == RECORDED
        place, variables = ("recommended", _RECOMMENDED) if is_allowed else ("plain", {})
        tree = case.through_smartcc(place, **variables)
        whole.record(case, tree)
        report = whole.tune(case, tree, name)
        products = whole.applied(tree, "recorded") if report["adopted"] else tree.products()
        shutil.copytree(products, folder / name)
        return {key: report.get(key) for key in _STORED}
