"""The experiments. Each measures one row at a time, and returns its figures."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from benchmarks import survey_list
from benchmarks.catalogue import PROJECTS, REAL, SCORED, SMALL, WHOLE, of_kind
from benchmarks.commands import BenchError
from benchmarks.contenders import HAND, O3, OTHER, TUNED
from benchmarks.experiments import (
    allocating,
    bare,
    check,
    choices,
    cpython,
    edits,
    extras,
    functions,
    kernels,
    layout,
    learning,
    nests,
    overhead,
    portable,
    rebuilds,
    scaling,
    sharing,
    shipping,
    speed,
    survey,
    trials,
    trust,
    untuned,
    upgrade,
    wheels,
    whole,
    workers,
)
from benchmarks.job import Job, Settings
from benchmarks.results import Figures, Result
from benchmarks.survey_list import DEVELOPMENT, HELD_OUT


@dataclass(frozen=True)
class Experiment:
    summary: str
    measure: Callable[[Job], Figures]
    usual: Sequence[str]
    settings: Settings
    further: Sequence[str] = ()  # rows that are measured only on request
    compilers: Sequence[str] = ("gcc", "clang-19")
    is_timed: bool = True  # or else it is a test, which is not stored and always runs
    only_totals: bool = False
    has_plot: bool = False
    conclusion: Callable[[Sequence[Result]], Iterable[str]] | None = None  # of all the results
    companion: str = ""  # another experiment, whose results the conclusion gets too

    def chosen(self, names: Sequence[str] | None) -> list[str]:
        rows, known = [], list(dict.fromkeys([*self.usual, *self.further]))
        for name in names or self.usual:
            if not (found := [each for each in known if name in (each, *each.split("/"))]):
                groups = dict.fromkeys(each.partition("/")[0] for each in known)
                raise BenchError(f"There is no {name} here; choose from {', '.join(groups)}.")
            rows += found
        return rows


_ANY = [name for name, project in PROJECTS.items() if project.program]
_REAL, _SMALL = of_kind(REAL), of_kind(SMALL)
_BESIDE_AN_EXPERT = Settings(contenders=(O3, HAND, TUNED))
_PEERS = ("predicted", HAND, "opentuner", "random", "quick", TUNED)
_ONE_TRIAL = Settings(12, trials=1)  # so that the luck of a search does not count
_CORES = len(os.sched_getaffinity(0))

EXPERIMENTS = {
    "noise": Experiment(
        "stock beside a copy of itself, which shows the error of the method",
        speed.measure,
        _SMALL,
        Settings(contenders=("copy",)),
        _ANY,
    ),
    "projects": Experiment(
        "real projects, tuned, beside stock and PGO+LTO by hand",
        speed.measure,
        _REAL,
        _BESIDE_AN_EXPERT,
        _ANY,
    ),
    "choices": Experiment(
        "projects tuned with nothing allowed, and with an allocator, direct calls and clang",
        choices.measure,
        choices.ROWS,
        Settings(12),
        compilers=("gcc",),
    ),
    "functions": Experiment(
        "the most that a recipe for each hot function could add to PGO+LTO by hand",
        functions.measure,
        functions.ROWS,
        Settings(12),
        compilers=("clang-19",),
    ),
    "layout": Experiment(
        "what BOLT, and code on huge pages, add to PGO+LTO by hand",
        layout.measure,
        layout.ROWS,
        Settings(12),
        compilers=("gcc",),
    ),
    "whole": Experiment(
        "whole projects, tuned from their tests and then from a recording, beside PGO+LTO by hand",
        whole.measure,
        of_kind(WHOLE),
        Settings(12),
    ),
    "bare": Experiment(
        "whole projects, by smartcc build with no command, beside tune from their tests",
        bare.measure,
        of_kind(WHOLE),
        Settings(12, jobs=_CORES),
        compilers=("gcc",),
    ),
    "bare-alone": Experiment(
        "the same without tune, in half the time",
        bare.measure_without_tune,
        of_kind(WHOLE),
        Settings(12, jobs=_CORES),
        compilers=("gcc",),
    ),
    survey.BUILDS: Experiment(
        "Debian's packages, by smartcc build -- dpkg-buildpackage; ten are held-out until named",
        survey.measure,
        survey_list.rows(DEVELOPMENT),
        Settings(0, jobs=_CORES),
        survey_list.rows(HELD_OUT),
        compilers=("gcc",),
        conclusion=survey.conclusion,
        companion=survey.SPEEDS,
    ),
    survey.SPEEDS: Experiment(
        "the speed of the packages that the survey kept, on generated input",
        survey.measure_speed,
        survey_list.rows(DEVELOPMENT, only_timed=True),
        Settings(jobs=_CORES),
        survey_list.rows(HELD_OUT, only_timed=True),
        compilers=("gcc",),
        conclusion=survey.conclusion,
        companion=survey.BUILDS,
    ),
    "survey-stock": Experiment(
        "only the survey's stock builds, which are kept for it",
        survey.measure_stock,
        list(survey_list.SOURCES),
        Settings(0, jobs=_CORES),
        compilers=("gcc",),
        is_timed=False,
    ),
    "wheels": Experiment(
        "wheels, by smartcc build around pip wheel and python -m build",
        wheels.measure,
        wheels.ROWS,
        Settings(jobs=_CORES),
        compilers=("gcc",),
    ),
    "kernels": Experiment(
        "kernels that are tuned from a tiny test, beside stock on large random input",
        kernels.measure,
        kernels.ROWS,
        Settings(4, trials=1),
    ),
    allocating.NAME: Experiment(
        "what recommended gains on programs that allocate much, or with --programs whole",
        allocating.measure,
        allocating.ROWS,
        Settings(12),
        allocating.WHOLE_ROWS,
        conclusion=allocating.conclusion,
    ),
    "allocating-by-hand": Experiment(
        "only its stock and hand-made builds, which are kept for it",
        allocating.build_by_hand,
        allocating.ROWS,
        Settings(0),
        allocating.WHOLE_ROWS,
        is_timed=False,
    ),
    "allocating-builds": Experiment(
        "only its builds through smartcc, which are kept, and made again once smartcc has changed",
        allocating.build_with_smartcc,
        allocating.ROWS,
        Settings(0),
        allocating.WHOLE_ROWS,
        is_timed=False,
    ),
    "edits": Experiment(
        "the gain from a recording that stays after 50 functions are edited",
        edits.measure,
        edits.ROWS,
        Settings(8),
    ),
    portable.NAME: Experiment(
        "the share of a compiler's own tuned gain that it gets from another compiler's lock",
        portable.measure,
        portable.ROWS,
        Settings(12),
        portable.FURTHER,
        compilers=portable.COMPILERS,
        conclusion=portable.conclusion,
    ),
    "cpython": Experiment(
        "CPython, tuned from its tests, beside its own optimised build",
        cpython.measure,
        ["cpython"],
        Settings(5),
        compilers=("gcc",),
    ),
    "scored": Experiment(
        "the same for a server, and for benchmarks that time themselves",
        speed.measure,
        of_kind(SCORED),
        _BESIDE_AN_EXPERT,
    ),
    "small": Experiment(
        "small programs, tuned from -O3, beside OpenTuner and other peers",
        speed.measure,
        _SMALL,
        Settings(40, _PEERS, flags="-O3", budget="120"),
        has_plot=True,
    ),
    "releases": Experiment(
        "real projects, tuned by this smartcc and by that in the folder $OTHER_RELEASE",
        speed.measure,
        _REAL,
        Settings(12, (OTHER, TUNED), trials=1),
        _ANY,
    ),
    "upgrade": Experiment(
        "whole projects, tuned from tests and a recording by this smartcc and by $OTHER_RELEASE's",
        upgrade.measure,
        upgrade.ROWS,
        _ONE_TRIAL,
    ),
    "sharing": Experiment(
        "two programs of one library, tuned in turn and installed, beside each tuned alone",
        sharing.measure,
        list(sharing.PAIRS),
        Settings(trials=1),
    ),
    "shipping": Experiment(
        "the gain that is left with plain flags, and in a hardened build from a lock",
        shipping.measure,
        list(shipping.FORMATS),
        _ONE_TRIAL,
    ),
    "extras": Experiment(
        "what further choices add to PGO+LTO by hand",
        extras.measure,
        _REAL,
        Settings(12),
        _ANY,
    ),
    "untuned": Experiment(
        "prediction, with `recommended` and at high effort too, beside each vetted recipe",
        untuned.measure,
        [*_REAL, *_SMALL],
        Settings(12),
        _ANY,
    ),
    "learning": Experiment(
        "the SVM, the network and the papers' methods, on programs that they have not seen",
        learning.measure,
        learning.ROWS,
        Settings(0),
    ),
    "nests": Experiment(
        "dense loop nests, as predicted from -O2", nests.measure, nests.ROWS, Settings(8)
    ),
    "overhead": Experiment(
        "the CPU time and memory that smartcc adds to a build",
        overhead.measure,
        overhead.USUAL,
        Settings(3),
        overhead.BUILDS,
    ),
    "rebuilds": Experiment(
        "the CPU time of a tuned program's builds, and its gain after an edit or in another place",
        rebuilds.measure,
        list(rebuilds.EDITED),
        Settings(8),
    ),
    "scaling": Experiment(
        "how the cost of a call grows with the unit and the state, and that of training",
        scaling.measure,
        list(scaling.ROWS),
        Settings(3),
    ),
    "trials": Experiment(
        "the trials of a search in two minutes; for SQLite, after its first",
        trials.measure,
        trials.ROWS,
        Settings(0, budget="120"),
    ),
    "workers": Experiment(
        "trials in a minute, alone and with a Dask cluster of two workers on this machine",
        workers.measure,
        ["enough"],
        Settings(0, budget="60"),
        _SMALL,
        compilers=("gcc",),
    ),
    "trust": Experiment(
        "how often tune adopts a gain that is not there, and how often its intervals hold",
        trust.measure,
        trust.ROWS,
        Settings(40),
        compilers=("gcc",),
        only_totals=True,
    ),
    "check": Experiment(
        "whether builds through smartcc have stock's symbols, output and test results",
        check.measure,
        [*_REAL, "stb_image_png"],
        Settings(0, trials=3),
        _SMALL,
        is_timed=False,
    ),
}
