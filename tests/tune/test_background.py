"""smartcc background, with the real worker."""

import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
import slow_program
from sandbox import is_gone, wait_until
from slow_program import origins, same_code

from smartcc.measure.clock import Clock
from smartcc.store.registry import Registry
from smartcc.tune.background import throttle

ADD = "smartcc background add"


@pytest.fixture
def built(box):
    box.environment["SMARTCC_BACKGROUND_BUSY"] = "100%"  # other tests run beside these
    slow_program.build(box)
    yield box
    box.run("smartcc background stop")


def state(box):
    return Registry(box.home).notes(str(box.folder / "app")).get("state", "")


def worker(box):
    process = psutil.Process(Registry(box.home).worker())
    wait_until(lambda: is_gone(process) or os.sched_getscheduler(process.pid) == os.SCHED_IDLE)
    return process


def wait_for_the_worker(box):
    while Registry(box.home).worker():
        time.sleep(0.05)
    return state(box)


def test_a_link_tunes_a_snapshot_and_only_changed_hot_code_is_tuned_again(built):
    box = built
    box.write("seed.txt", "8")
    box.run("make -B CC=smartcc")
    assert not os.path.exists(box.home.path("background"))
    box.run(
        f"{ADD} --trials 1 --input {box.folder}/seed.txt --output ../best -- ./app", SECRET="xyzzy"
    )
    assert box.json("smartcc status --json")["background"] == {"running": False, "pid": None}
    box.run("make -B CC=smartcc")
    wait_until(lambda: state(box) != "")
    moved = box.folder.rename(box.base / "away")
    assert wait_for_the_worker(box).startswith("done: later builds are")
    moved.rename(box.folder)
    assert origins(box) == ["tuned", "tuned"]
    assert same_code(box, "app", "../best")
    assert "has not changed" in wait_for_the_worker(box)
    assert "done: later builds" in box.run("smartcc background log").stdout
    assert box.run(["grep", "-r", "xyzzy", box.home.folder], check=False).returncode == 1

    box.write("main.c", slow_program.MAIN + "int cold;\n")
    box.run("make CC=smartcc")
    assert "has not changed" in wait_for_the_worker(box)
    box.write("rounds.h", f"#define ROUNDS {slow_program.rounds() + 1}\n")
    box.run("make -B CC=smartcc", SMARTCC_BACKGROUND_BUDGET="1s")
    assert "budget is spent" in wait_for_the_worker(box)
    assert box.json("smartcc status --json")["programs"][0]["stale"]

    box.run("smartcc background remove app")
    box.run("make -B CC=smartcc")
    assert box.json("smartcc background list --json") == {
        "running": False,
        "pid": None,
        "programs": [],
    }
    assert "not registered" in box.refusal("smartcc background remove app")


def test_many_links_start_one_worker_that_has_nothing_of_the_build_and_can_be_stopped(built):
    box = built
    box.run(f"{ADD} --budget 20m --run '{{exe}}; sleep 77' -- ./app")
    reading, writing = os.pipe()
    link = ["smartcc", "-o", "app", "main.o", "work.o", "-Wl,-Map=app.map"]
    options = box.popen_options(MAKEFLAGS="--jobserver-auth=3,4") | {"pass_fds": [writing]}
    for each in [subprocess.Popen(link, stderr=subprocess.PIPE, **options) for _ in range(6)]:
        each.communicate()
    os.close(writing)
    assert os.read(reading, 1) == b""
    box.run(link)  # once more, as the worker may have met a file that another link was writing

    def ours():
        everything = psutil.process_iter(["environ", "cmdline", "ppid"])
        return [
            p
            for p in everything
            if (p.info["environ"] or {}).get("SMARTCC_HOME") == box.home.folder
        ]

    wait_until(lambda: any(each.info["cmdline"] == ["sleep", "77"] for each in ours()))
    family, process = ours(), worker(box)
    assert [each for each in family if "background.worker" in " ".join(each.info["cmdline"])] == [
        process
    ]
    assert "MAKEFLAGS" not in process.environ()
    assert (process.nice(), process.terminal(), process.cwd()) == (19, None, "/")
    assert {os.getsid(each.pid) for each in family}.isdisjoint([os.getsid(0)])
    assert box.json("smartcc background stop --json") == {"stopped": process.pid}
    wait_until(lambda: all(map(is_gone, family)))
    assert "interrupted" in box.run("smartcc status").stdout
    assert not list(box.scratch.iterdir())


def test_the_worker_waits_while_the_machine_is_busy_and_goes_on_after_a_kill(built):
    box = built
    box.run(f"{ADD} --trials 1 --without pgo,lto -- ./app")
    spin = "import time\nwhile True: sum(range(20000)); time.sleep(0.002)"
    with subprocess.Popen([sys.executable, "-c", spin]) as load:
        try:
            box.run("make -B CC=smartcc", SMARTCC_BACKGROUND_BUSY="0")
            wait_until(lambda: "busy" in state(box))
        finally:
            load.kill()
    assert "the machine is busy" in box.run("smartcc background list").stdout
    (process := worker(box)).kill()
    wait_until(lambda: is_gone(process))
    box.run("smartcc lock")
    box.run("make -B CC=smartcc")
    assert wait_for_the_worker(box).startswith("done: later builds are")
    assert "smartcc.lock comes before this result" in state(box)


def test_a_workload_has_a_home_of_its_own_and_a_plain_build_gets_its_result(built):
    box = built
    (user := box.base / "user").mkdir(exist_ok=True)
    box.run([*ADD.split(), "--trials", "1", "--run", "touch ~/saved && {exe}", "--", "./app"])
    box.run("make -B CC=smartcc")
    assert wait_for_the_worker(box).startswith("done: later builds are")
    assert not (user / "saved").exists()
    box.run("make CC=smartcc")
    assert box.json("smartcc status --json")["programs"][0]["applied"]


def test_the_clock_stands_still_on_battery(box, monkeypatch):
    battery = SimpleNamespace(power_plugged=False)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: battery)
    clock, told = Clock(60), []
    with throttle.only_while_idle(clock, Registry(box.home), 100, told.append):
        wait_until(lambda: told)
        before = clock.spent
        time.sleep(0.05)
        assert clock.spent == before
        battery.power_plugged = True
        wait_until(lambda: clock.spent > before)
    assert told == ["the machine is on battery", ""]


def test_what_cannot_be_registered(built):
    assert "did not build" in built.refusal(f"{ADD} -- {shutil.which('true')}")
    assert built.run(f"{ADD} --allow native -- ./app", check=False).returncode == 2
