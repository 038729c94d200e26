"""Random programs and random kills. `make soak` runs many; the usual tests run a few."""

import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path
from random import Random

import psutil
import pytest
import slow_program
from sandbox import CLANGS, GCC, Sandbox, installed, need, wait_until
from test_store import write_export

from smartcc.store import database, programs, starter
from smartcc.store.journal import Journal
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe

FIRST_SEED = 1_000_000  # vetting counts up from 1
SEEDS_FOR_EACH = 50


@pytest.mark.parametrize("toolchain", [GCC, CLANGS[-1]], ids=lambda each: each.family)
def test_a_predicted_build_of_a_random_program_gives_stocks_checksum(
    tmp_path, toolchain, program_seed
):
    need("csmith")
    box = Sandbox(tmp_path, installed(toolchain))
    headers = Path(shutil.which("csmith")).resolve().parent.parent / "include/csmith"
    vetted = (Recipe.parse(each, toolchain.family) for each in starter.vetted(toolchain.family))
    predictable = (each.text for each in vetted if not each.only(*knobs.ONLY_IF_MEASURED))
    recipes = [each for each in predictable if each != "level=2"]
    box.predict(recipes[program_seed % len(recipes)], padding=0.02 * (program_seed % 3))
    first = FIRST_SEED + SEEDS_FOR_EACH * program_seed
    for seed in range(first, first + SEEDS_FOR_EACH):
        box.write("p.c", box.run(f"csmith --seed {seed} --max-funcs 5").stdout)
        box.run(f"{toolchain.c} -O2 -w -I{headers} p.c -o stock")
        stock = box.run(["sh", "-c", "ulimit -t 1; exec ./stock"], check=False)
        if stock.returncode == 0:  # some never end
            box.run(f"smartcc -O2 -w -I{headers} p.c -o ours")
            if box.last() == "predicted":
                break
    assert (box.last(), box.run("./ours").stdout) == ("predicted", stock.stdout)


def test_a_kill_at_any_moment_loses_nothing_finished(box, kill_seed):
    slow_program.build(box)
    job, longest = [
        ("smartcc -O2 -DAGAIN -c work.c -o again.o", 0.3),
        ("smartcc tune --trials 50 -- ./app", 4.0),
        (f"smartcc kd import {write_export(box, 24)}", 1.5),
        ("smartcc kd prune", 0.3),
    ][kill_seed % 4]
    with closing(database.connect(box.home)) as connection:
        programs.store(connection, earlier := programs.read_texts(starter.FOLDER, "gcc")[0])
    with subprocess.Popen(
        job.split(), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, **box.popen_options()
    ) as doomed:
        time.sleep(Random(kill_seed).uniform(0, longest))
        doomed.kill()
        said = doomed.stderr.read()

    def left_running():
        found = (each.info["environ"] or {} for each in psutil.process_iter(["environ"]))
        return any(each.get("SMARTCC_HOME") == box.home.folder for each in found)

    wait_until(lambda: not left_running())
    with closing(database.connect(box.home)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        kept = {each.name: each for each in programs.load(connection, "gcc")}
    assert not database.files_set_aside(box.home)
    assert len(kept[earlier.name].measurements) == len(earlier.measurements)
    assert "best so far" not in said or kept[str(box.folder / "app")].measurements
    assert Journal(box.home).find(str(box.folder / "app"))
    box.run("make -B CC=smartcc")
    assert "fallback" not in [line["reason"] for line in box.log()]
