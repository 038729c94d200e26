"""What builds cost once a program is tuned, and how much of the gain other places get."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from benchmarks.by_hand import Expert
from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS
from benchmarks.commands import say, shell
from benchmarks.experiments import whole
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import Side, at_once, estimate
from benchmarks.tree import SmartTree, Tree

EDITED = {"lua": "src/ltable.c", "libxml2-whole": "xpath.c"}
_OURS = "smartcc"
# Another program's build, with the interpreter among its own sources.
_BUNDLING = """mkdir vendor; cp src/*.[ch] vendor; rm vendor/luac.c; mv vendor/lua.c host.c
echo 'int bundled_version = 2;' | tee -a vendor/*.c >/dev/null
sed -i 's/^int bundled_version/__attribute__((unused)) static &/' vendor/*.c
for source in host.c vendor/*.c; do $CC -std=gnu11 -O2 -DLUA_USE_LINUX -Ivendor -c $source; done
$CC *.o -lm -ldl -o host; cp host src/lua"""


def measure(job: Job) -> Figures:
    case = Case(job, PROJECTS[job.name])
    tree = case.through_smartcc("tuned")
    whole.record(case, tree)
    tree.smartcc("tune", "--test", "true")
    costs = {"after apply, over a clean stock build": _after_apply(case, tree)}
    builds = {STOCK: case.stock, "tuned": tree.products(job.folder / "tuned-products")}
    home = {"SMARTCC_HOME": tree.variables["SMARTCC_HOME"]}
    (other := SmartTree(job, case.project, "other", "-Ielsewhere", **home)).make()
    builds["in another folder"] = other.products()
    if job.name == "lua":
        (other := SmartTree(job, case.project, "bundled", **home)).shell(_BUNDLING)
        builds["bundled"] = other.products()
    costs["after an edit, over stock"] = _after_edit(case, tree)
    builds["after an edit"] = tree.products(job.folder / "edited-products")
    costs |= _clean(case)
    return {"CPU time of a build": costs, "speed over stock": _gains(case, builds)}


def _ratio(case: Case, trees: Callable[[], tuple[Tree, Tree]]) -> Figure:
    """Of the second tree's build to the first one's."""
    samples = []
    for _ in range(min(case.job.settings.samples, 3)):
        sides = {
            name: Side(shell(tree.project.make), tree.folder, tree.variables | {"JOBS": "1"})
            for name, tree in zip((STOCK, _OURS), trees(), strict=True)
        }
        samples.append(at_once(sides)[0])
    return estimate(samples, _OURS, STOCK)


def _after_apply(case: Case, tree: SmartTree) -> Figure:
    """Each sample starts with the cache that ``tune`` left, and the dates that ``apply`` gave."""
    say("  building after apply")
    marked = (path for each in tree.smartcc("apply")["programs"] for path in each["marked"])
    dates = {path: os.path.getmtime(path) for path in marked}
    cache = Path(tree.variables["SMARTCC_HOME"], "cache")
    saved = shutil.copytree(cache, case.job.folder / "cache")

    def trees() -> tuple[Tree, Tree]:
        shutil.rmtree(cache)
        shutil.copytree(saved, cache)
        for path, date in dates.items():
            os.utime(path, (date, date))
        return Tree(case.job, case.project, STOCK), tree

    return _ratio(case, trees)


def _after_edit(case: Case, tree: SmartTree) -> Figure:
    say("  building after an edit, with LTO left waiting")
    tree.variables["SMARTCC_LTO_AFTER_EDIT"] = "wait"
    (plain := Tree(case.job, case.project, STOCK)).make()

    def trees() -> tuple[Tree, Tree]:
        name = f"added_{os.urandom(4).hex()}"
        for each in (plain, tree):
            with (each.folder / EDITED[case.job.name]).open("a") as source:
                source.write(f"__attribute__((used)) static int {name}(void) {{ return 1; }}\n")
        return plain, tree

    return _ratio(case, trees)


def _clean(case: Case) -> dict[str, Figure]:
    say("  building from clean")
    job, expert, saved = case.job, Expert(case), case.job.folder / "lock"
    tree = case.through_smartcc("tuned")
    tree.smartcc("lock")
    shutil.copytree(tree.folder, saved, ignore=_all_but_the_lock(tree.folder))

    def tuned() -> tuple[Tree, Tree]:
        return expert.profiled_tree(expert.flags), SmartTree(job, case.project, "tuned")

    def locked() -> tuple[Tree, Tree]:
        shutil.rmtree(job.folder / "locked", ignore_errors=True)
        ours = SmartTree(job, case.project, "locked", SMARTCC_MODE="frozen")
        shutil.copytree(saved, ours.folder, dirs_exist_ok=True)
        return expert.profiled_tree(expert.flags), ours

    return {
        "clean, over hand-made": _ratio(case, tuned),
        "from a lock and no state, over hand-made": _ratio(case, locked),
    }


def _all_but_the_lock(root: Path) -> Callable[[str, list[str]], list[str]]:
    return lambda folder, names: [n for n in names if Path(folder) == root and "smartcc" not in n]


def _gains(case: Case, builds: dict[str, Path]) -> dict[str, Figure]:
    samples = case.samples(builds)
    return {name: estimate(samples, STOCK, name) for name in builds if name != STOCK}
