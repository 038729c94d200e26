"""Vetting the recipes that the driver may predict, since nobody checks a predicted build."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.kd import models, programs, starter
from smartcc.kd.programs import Program
from smartcc.kd.shelf import write_whole
from smartcc.measure import processes, timing
from smartcc.measure.processes import Job, Limits
from smartcc.measure.timing import Rejected
from smartcc.measure.workload import Run, Workload
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tuning import learning, specimen
from smartcc.tuning.builder import Builder
from smartcc.tuning.project import Project
from smartcc.tuning.replay import Replay
from smartcc.tuning.trials import OK, Trials

_LONGEST_RUN = 1.0  # some random programs never end


def write_starter(
    folder: Path, family: str, replay: Replay, count: int, jobs: int, say: Callable[[str], None]
) -> None:
    """Vet the coarse recipes, and write them and the model beside the folder's programs.

    The file keeps the last seed of csmith that was used, so a later call goes on from there.
    """
    known = programs.read_texts(folder, family)
    right, vetting = _right_on_all(known, family), starter.read_vetting(folder, family)
    if vetting.right_on_corpus != right:
        vetting = starter.Vetting(right, right)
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
    passed = [{each.recipe for each in p.measurements if each.outcome == OK} for p in known]
    return [text for text in knobs.COARSE[family] if all(text in each for each in passed)]


def right_on_random_program(
    seed: int, recipes: list[str], replay: Replay, jobs: int
) -> list[str] | None:
    """The recipes that give stock's checksum on one csmith program; None if it runs too long."""
    csmith = shutil.which("csmith")
    if csmith is None:
        raise SmartccError("vetting needs csmith; install it (on Debian: csmith libcsmith-dev).")
    folder = replay.new_folder()
    job = Job(
        [csmith, "--seed", str(seed)], str(folder), dict(os.environ), folder / "p.c", folder / "log"
    )
    processes.run([job], Limits(), replay.clock)
    headers = Path(csmith).resolve().parent.parent / "include" / "csmith"
    call = specimen.stock_call(replay, False, [f"-I{headers}", "p.c", "-o", "p"], folder)
    builder = Builder(Project.of_one_command(call), replay, jobs)
    try:
        stock = builder.build(builder.stock)
    except Rejected as rejection:
        raise SmartccError(f"a csmith program {rejection}; install csmith's headers.") from None
    workload = Workload(("p",), str(folder))
    job = Run(workload, stock, replay.new_folder()).job
    if processes.run([job], Limits(_LONGEST_RUN), replay.clock)[0].status:
        return None
    trials = Trials(builder, workload, timing.SOLO)
    candidates = [builder.candidate(Recipe.parse(text, call.compiler.family)) for text in recipes]
    finished = list(trials.run(candidates, samples=1))
    return [text for text, each in zip(recipes, finished, strict=True) if each.binary.outcome == OK]
