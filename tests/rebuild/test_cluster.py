"""--scheduler, with a real Dask scheduler and real workers on loopback."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest
import slow_program
from sandbox import ROOT, is_gone, wait_until
from slow_program import origins, same_code

pytest.importorskip("distributed")
# A worker's compiler notes its call, and refuses any that names the client's folder.
WORKER_CC = """
case "$PWD $*" in *" {client}"*|{client}*|*-I{client}*) exit 1;; *-O3*) set -- -DFAST "$@";; esac
echo "$*" >> {calls}; exec gcc "$@"
"""


@contextmanager
def dask(folder, *words, **variables):
    log = folder / "log"
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder), **variables}
    with log.open("w") as errors:
        argv = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        argv += ["--dashboard-address", "127.0.0.1:0"]
        with subprocess.Popen(argv, cwd=folder, env=environment, stderr=errors) as process:
            try:
                yield process, log
            finally:
                process.kill()


@pytest.fixture
def cluster(box):
    """The scheduler's address, and the processes and folders of two workers and an unlike one."""
    folders = [box.base / name for name in ("scheduler", "first", "second", "unlike")]
    for folder in folders:
        folder.mkdir()
        compiler = WORKER_CC.format(client=box.folder, calls=folder / "calls")
        if folder.name == "unlike":
            compiler = 'exec gcc -U__GNUC_MINOR__ -D__GNUC_MINOR__=99 "$@"'
        box.script("marking-cc", compiler).rename(folder / "marking-cc")
    with ExitStack() as stack:
        _, log = stack.enter_context(dask(folders[0], "scheduler", "--port", "0"))
        wait_until(lambda: "Scheduler at" in log.read_text())
        address = re.search(r"Scheduler at: +(\S+)", log.read_text())[1]
        words = "worker", address, "--no-nanny", "--nthreads", "1"
        workers = [
            stack.enter_context(dask(folder, *words, PATH=f"{folder}:{os.environ['PATH']}"))[0]
            for folder in folders[1:]
        ]
        wait_until(lambda: log.read_text().count("Starting worker compute stream") == 3)
        yield address, workers, folders[1:]


def compiles(folder):
    calls = folder / "calls"
    return calls.read_text().count("-O3") if calls.exists() else 0


def test_trials_run_on_like_workers_and_outlast_the_loss_of_one(box, cluster):
    address, workers, folders = cluster
    slow_program.write(box)
    box.write("include/extra.h", "")
    box.write("seed.txt", "8")
    flags = f"CFLAGS=-O2 -I{box.folder}/include -include extra.h"
    box.run(["make", "CC=smartcc", flags])
    command = ["smartcc", "tune", "--json", "--scheduler", address, "--trials", "10"]
    command += ["--input", str(box.folder / "seed.txt"), "--output", "../best", "--", "./app"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, **box.popen_options()) as tuner:
        wait_until(lambda: tuner.poll() is not None or all(map(compiles, folders[:2])))
        children = psutil.Process(workers[0].pid).children(recursive=True)
        workers[0].kill()
        printed, said = tuner.communicate()
    assert tuner.returncode == 0, said
    report = json.loads(printed)
    assert (report["adopted"], report["trials"], report["rejected"]) == (True, 10, 0)
    assert report["remote_trials"] == 10, said
    assert re.search(r"leaving out \S+, which has gcc \d+\.99", said)
    wait_until(lambda: all(map(is_gone, children)))
    assert not [each for folder in folders for each in folder.glob("smartcc-*")]
    box.run(["make", "-B", "CC=smartcc", flags])
    assert same_code(box, "app", "../best")

    manifest = '[[program]]\nname = "spin"\nsources = ["main.c", "work.c"]\n'
    box.write("corpus.toml", manifest)
    before = compiles(folders[1])
    (row,) = box.json(f"smartcc train --json --trials 2 --scheduler {address} .")["programs"]
    assert row["trials"] == 2
    assert compiles(folders[1]) > before


def test_an_address_that_is_none_is_one_sentence(box):
    slow_program.build(box)
    assert "dask scheduler" in box.refusal("smartcc tune --scheduler odd://place -- ./app")
    assert "tuned" not in origins(box)
