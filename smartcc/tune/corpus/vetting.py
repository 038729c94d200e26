"""Vetting the recipes that the driver may predict, since nobody checks a predicted build."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from itertools import compress
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure import processes
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.processes import Launch, Limits
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.trial import OK
from smartcc.store import models, programs, starter
from smartcc.store.file_store import write_whole
from smartcc.store.programs import Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.corpus import setup
from smartcc.tune.strategies import learning

_MOST_FUNCTIONS = "5"  # the usual ten take three times as long to compile
_LONGEST_RUN, _LONGEST_TRIAL = 0.5, 60.0  # some random programs never end


def write_starter(
    folder: Path, family: str, replay: Replay, count: int, jobs: int, say: Callable[[str], None]
) -> None:
    """Vet the coarse recipes, and write them and the models beside the folder's programs.

    The file keeps the last seed of csmith that was used, so a later call goes on from there.
    """
    known = programs.read_texts(folder, family)
    right, vetting = _right_on_all(known, family), starter.read_vetting(folder, family)
    if not set(right) <= set(vetting.right_on_corpus):
        vetting = starter.Vetting(right, right)
    vetting.right_on_corpus = right
    vetting.recipes = [text for text in vetting.recipes if text in right]
    starter.write_vetting(folder, family, vetting)
    while vetting.csmith_programs < count:
        vetting.last_csmith_seed += 1
        survivors = right_on_random_program(vetting.last_csmith_seed, vetting.recipes, replay, jobs)
        if survivors is not None:
            vetting.recipes, vetting.csmith_programs = survivors, vetting.csmith_programs + 1
            starter.write_vetting(folder, family, vetting)
            say(f"{len(survivors)} recipes are right on {vetting.csmith_programs} csmith programs")
    model = learning.make_model(known, vetting.recipes)
    text = json.dumps(model).replace('{"name"', '\n{"name"') + "\n"  # a line for each program
    write_whole(str(folder / models.file_name(family)), text.encode())


def _right_on_all(known: list[Program], family: str) -> list[str]:
    """The coarse recipes that were tried, and failed on no program."""
    measured = [each for program in known for each in program.measurements]
    return [
        text
        for text in knobs.COARSE[family]
        if {each.outcome for each in measured if each.recipe == text} == {OK}
    ]


def right_on_random_program(
    seed: int, recipes: list[str], replay: Replay, jobs: int
) -> list[str] | None:
    """The recipes that give stock's checksum on one csmith program; None if it runs too long."""
    csmith = shutil.which("csmith")
    if csmith is None:
        raise SmartccError("vetting needs csmith; install it (on Debian: csmith libcsmith-dev).")
    folder, deadline = replay.new_folder(), Deadline(replay.clock)
    argv = [csmith, "--seed", str(seed), "--max-funcs", _MOST_FUNCTIONS]
    job = Launch(argv, str(folder), dict(os.environ), folder / "p.c", folder / "log")
    processes.run([job], Limits(), replay.clock)
    headers = Path(csmith).resolve().parent.parent / "include" / "csmith"
    call = setup.stock_call(replay, False, [f"-I{headers}", "p.c", "-o", "p"], folder)
    try:
        builder = Builder(Project.of_one_command(call), replay, jobs)
        stock = builder.build(Plan(), deadline)
    except (Rejected, SmartccError):
        raise SmartccError("a csmith program does not build; install csmith's headers.") from None

    def checksum(executable: Path, seconds: float) -> bytes | None:
        job = Launch([str(executable)], str(folder), {}, replay.new_path(), replay.new_path())
        (finished,) = processes.run([job], Limits(seconds), deadline)
        return None if finished.status else job.stdout.read_bytes()

    def is_right(text: str, deadline: Deadline) -> bool:
        try:
            built = builder.build(scope.plan(Recipe.parse(text, scope.family)), deadline)
        except Rejected:
            return False
        return checksum(built, _LONGEST_TRIAL) == expected

    if (expected := checksum(stock, _LONGEST_RUN)) is None:
        return None
    scope = setup.whole_scope(builder)
    verdicts = threads.each(is_right, recipes, jobs, deadline)
    return list(compress(recipes, verdicts))
