"""smartcc compare."""

import json
from pathlib import Path

import pytest
import slow_program
import small_project

from smartcc.measure import verdicts
from smartcc.measure.statistics import Estimate
from smartcc.toolchain import elf

BRIEF = "smartcc compare --json --budget 0.2s"
LOADER = "import ctypes; print(ctypes.CDLL('./libsum.so').sum(600))"


def predicted_app(box, when_fast=""):
    slow_program.write(box, when_fast)
    box.predict("level=3")
    box.run("make CC=smartcc")


def stored(box):
    """All of the state but its caches."""
    folder = Path(box.home.folder)
    kept = (p for p in folder.rglob("*") if not p.is_relative_to(box.home.path("cache")))
    return {p: p.read_bytes() for p in kept if p.is_file() and "memo-" not in str(p)}


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((1.02, 1.06), "faster"),
        ((1.1, 3.0), "faster"),
        ((1.005, 1.03), "no_gain"),
        ((0.95, 0.995), "no_gain"),
        ((0.5, 0.98), "slower"),
        ((0.8, 1.3), "not_measured"),
    ],
)
def test_a_verdict_rests_on_the_whole_interval(interval, verdict):
    assert verdicts.of(Estimate(sum(interval) / 2, *interval)) == verdict


def test_it_measures_a_predicted_build_stores_nothing_and_refuses_edited_sources(box):
    predicted_app(
        box, "static volatile char pad[1 << 23]; for (i = 0; i < 2048; i++) pad[i << 12]++;"
    )
    box.run("cc -O2 main.c work.c -o ../stock")
    before = box.files(), stored(box)
    report = box.json(f"{BRIEF} --timing solo -- ./app")
    assert (box.files(), stored(box)) == before
    assert (report["files"], report["timing"]) == ([str(box.folder / "app")], "solo")
    assert (report["is_stock"], report["same_output"]) == (False, True)
    files = {"stock": box.base / "stock", "tuned": box.folder / "app"}
    assert report["size"] == {side: elf.loaded_size(str(file)) for side, file in files.items()}
    assert report["memory"]["tuned"] > report["memory"]["stock"] + (6 << 20)
    assert "runs and loads nothing that smartcc built" in box.refusal(f"{BRIEF} -- ../stock")
    assert "changed result;" in box.refusal(f"{BRIEF} -- ./app result")
    assert box.files()["result"].count(b"\n") == 1
    box.write("rounds.h", "#define ROUNDS 1\n")
    assert "rounds.h has changed since app was built" in box.refusal(f"{BRIEF} -- ./app")


def test_it_gives_the_speedup_and_says_if_the_output_differs(box):
    predicted_app(box, "seed = 1;")
    done = box.run("smartcc compare --json --minimize ' (\\d+)' -- ./app")
    report = json.loads(done.stdout)
    assert (report["verdict"], report["speedup"]) == ("faster", pytest.approx(5))
    assert report["interval"] == pytest.approx([5, 5])
    done = box.run("smartcc compare --budget 0.2s --run './app | cat'", check=False)
    assert done.returncode == 1
    assert "The output differs from stock's" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: ")


def test_it_finds_what_a_script_loads_and_an_installed_copy(box):
    small_project.write(box, "return 300;", mark="-O3")
    box.write("Makefile", small_project.MAKEFILE.replace(" -Wl,-rpath,'$$ORIGIN'", ""))
    box.run("make", CC="smartcc")
    report = box.json([*BRIEF.split(), "--", "python3", "-c", LOADER])
    assert report["files"] == [str(box.folder / "libsum.so")]
    assert (report["is_stock"], report["verdict"]) == (True, "no_gain")
    box.predict("level=3")
    box.run("make -B", CC="smartcc")
    box.run("install -Ds -t ../prefix tool libsum.so")
    box.script("wrapper", f'LD_LIBRARY_PATH={box.base}/prefix exec {box.base}/prefix/tool "$@"')
    report = box.json(["smartcc", "compare", "--json", "--minimize", r"(\d+)", "wrapper", "600"])
    assert report["files"] == [str(box.base / "prefix" / name) for name in ("tool", "libsum.so")]
    assert report["speedup"] == pytest.approx(2)
