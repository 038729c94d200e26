"""A snapshot holds all that building and running need, whatever the project's shape."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
import slow_program

from smartcc.errors import SmartccError
from smartcc.measure.clock import Clock, Deadline
from smartcc.measure.workload import Workload
from smartcc.rebuild import snapshot
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.mirror import Mirror
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials.bench import assemble
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.loop import Trials
from smartcc.toolchain import digests
from smartcc.toolchain.recipe import Recipe

BUILD = """
    top=$PWD; mkdir -p "out dir/lib"; cd "out dir"
    smartcc -O2 -fPIC -I "$top/include" -c ../work.c
    names=-Wl,--version-script,../names.map,-soname,libwork.so.1
    smartcc -shared work.o $names -o lib/libwork.so.1.0
    ln -s libwork.so.1.0 lib/libwork.so.1; ln -s libwork.so.1 lib/libwork.so
    gcc -c ../plain.c; smartcc -O2 -c "$top/main.c"; ar qcs libmain.a plain.o main.o
    smartcc libmain.a -Llib -lwork '-Wl,-rpath,$ORIGIN/lib' -o app
"""


@pytest.fixture
def project(box):
    slow_program.write(box, "if (seed != 8) seed++;")
    (box.folder / "rounds.h").rename(box.write("include/rounds.h", ""))
    box.write(
        "main.c", slow_program.MAIN + "extern int plain; int *p = &plain; char f[] = __FILE__;"
    )
    box.write("plain.c", "int plain;")
    box.write("names.map", "{ global: work; local: *; };")
    box.write("data/eight.txt", "8")
    box.write("data/seven.txt", "7")
    box.write("out dir/.secret", "")
    box.write("out dir/run.sh", '#!/bin/sh\n./app < "$1"\n').chmod(0o755)
    box.run(["sh", "-ec", BUILD])
    with closing(Replay(box.home, Clock(600))) as replay:
        yield find_project(str(box.folder / "out dir/app"), replay), replay


def test_a_snapshot_builds_and_runs_when_the_users_folder_is_gone(box, project):
    project, replay = project
    folder, copy = str(box.folder / "out dir"), box.base / "copy"
    right = Workload(("./app",), folder, (f"{{exe}} < {box.folder}/data/eight.txt",))
    wrong = Workload(("./run.sh", "../data/seven.txt"), folder, indirect=True)
    snapshot.take(project, [right, wrong], replay, copy)
    library = digests.of_code(project.links[1].path)
    shutil.rmtree(box.folder)
    loaded = snapshot.load(copy, replay)
    assert [unit.original.key() for unit in loaded.project.units] == [
        u.key() for u in project.units
    ]
    assert not list(copy.rglob(".secret"))
    builder = Builder(loaded.project, replay, 2)
    for workload, outcome in zip(loaded.workloads, ("ok", "wrong_output"), strict=True):
        bench = assemble(builder, [workload], "auto", "time", deadline := Deadline(replay.clock))
        stock = bench.meter.stock.path
        assert digests.of_code(f"{stock}.1") == library
        assert f"\0{box.folder}/main.c".encode() in stock.read_bytes()
        plan = Scope(loaded.project, loaded.project.units).plan(Recipe({"level": "3"}))
        trial = Trials(bench, Leaderboard(bench.meter)).one(plan, deadline, 1)
        assert trial.binary.outcome == outcome


def test_a_project_past_the_limit_is_refused_by_name(box, project):
    with pytest.raises(SmartccError, match=r"a copy of .* would pass the limit"):
        snapshot.take(project[0], [], project[1], box.base / "copy", 2000)


def test_links_in_a_mirror_lead_to_its_own_copies(box):
    header = box.write("real/deep/a.h", "first")
    box.write("real/b.h", "beside")
    links = {
        "absolute": header.parent,
        "climbing": "../" * 40 + str(header),
        "system": "/usr/include",
    }
    for name, target in links.items():
        (box.folder / name).symlink_to(target)
    names = ("absolute/a.h", "absolute/../b.h", "climbing", "system/stdio.h")
    texts = {path: Path(path).read_text() for path in (f"{box.folder}/{each}" for each in names)}
    mirror = Mirror(box.base / "copy")
    for path in texts:
        mirror.add(path)
        header.write_text("saved later")
    for path, text in texts.items():
        copy = Path(mirror.moved(path)).resolve()
        assert copy.is_relative_to(mirror.root)
        assert copy.read_text() == text
    assert mirror.moved("/usr/include") == "/usr/include"
