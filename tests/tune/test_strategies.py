"""The papers' strategies through tune, train and evaluate, with real compilers."""

from contextlib import closing
from dataclasses import replace
from itertools import product
from random import Random

import pytest
import slow_program
from sandbox import CLANGS, Sandbox, installed

from smartcc.measure.clock import Clock, Deadline
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials import tracing
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.loop import Trials
from smartcc.rebuild.trials.trial import OK, Screening
from smartcc.store import database, programs, starter
from smartcc.store.programs import Measurement
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.corpus import manifest, setup
from smartcc.tune.strategies import seeds, space, table
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.search import Search

MANIFEST = '[[program]]\nname = "spin"\nsources = ["main.c", "work.c"]\n'
WALK = """
#include <stdio.h>
static long cells[1 << 20];
int main(void) {
    unsigned state = 1;
    long sum = 0;
    for (int i = 0; i < 600000; i++) {
        state = state * 1664525 + 1013904223;
        %s
    }
    printf("%%ld\\n", sum);
}
"""


def teach(box, gains):
    """Store variations of the starter's programs, in which each recipe has its given gain."""
    random = Random(0)
    with closing(database.connect(box.home)) as connection:
        shipped = programs.read_texts(starter.FOLDER, box.cc.family)
        for program in sorted(shipped, key=lambda each: -len(each.measurements))[:12]:
            measured = [
                Measurement(recipe, "ok", "paired", [(1 + gain + random.random() / 100, 1.0)])
                for recipe, gain in gains.items()
            ]
            features = program.features | {tracing.KEY: [random.random() for _ in tracing.NAMES]}
            changes = {"name": f"like-{program.name}", "measurements": measured}
            programs.store(connection, replace(program, features=features, **changes))


def unrolling_gains():
    choices = [[f"{name}={value}", ""] for name, value in knobs.COBAYN.items()]
    texts = (" ".join(words) for words in product(["level=2", "level=3"], *choices))
    return {Recipe.parse(text, "gcc").text: 2.0 * ("unroll" in text) for text in texts}


def set_up(box, replay, monkeypatch):
    for name, value in box.environment.items():
        monkeypatch.setenv(name, value)
    return setup.set_up(manifest.load(box.folder)[0], replay, Options(jobs=2), may_round=False)


def of_kind(kind):
    return [name for name, row in table.STRATEGIES.items() if row.kind == kind]


def first_proposals(box, monkeypatch, strategies):
    box.write("corpus.toml", MANIFEST)
    with closing(database.connect(box.home)) as kd, closing(Replay(None, Clock(600))) as replay:
        bench, _, context = set_up(box, replay, monkeypatch)
        known, board = programs.load(kd, box.cc.family), Leaderboard(bench.meter)
        for name in strategies:
            given = replace(context, options=Options(strategy=name), known=known)
            (search := Search(given, Trials(bench, board))).run(1, Deadline(replay.clock), 0)
            yield name, next(iter(search.tried))


def test_each_learned_strategy_for_gcc_starts_with_what_gained_elsewhere(box, monkeypatch):
    slow_program.write(box)
    teach(box, unrolling_gains())
    learned = [name for name in (*of_kind(table.FLAGS), "bn") if name != "ric"]
    for name, recipe in first_proposals(box, monkeypatch, learned):
        assert recipe.settings.get("unroll") == "all", name
        assert knobs.UNSAFE_MATH not in recipe.settings, name


def test_each_learned_strategy_for_clang_starts_with_the_best_sequence(tmp_path, monkeypatch):
    box = Sandbox(tmp_path, installed(CLANGS[-1]))
    slow_program.write(box)
    best = "level=3 passes=sroa,instcombine,licm"
    teach(box, {best: 0.5, "level=3 passes=gvn": 0.1, "level=3 passes=sroa,default": 0.9})
    learned = [name for name in of_kind(table.SEQUENCES) if not name.startswith("IC.GA")]
    assert {recipe.text for _, recipe in first_proposals(box, monkeypatch, learned)} == {best}


def test_only_a_search_for_speed_skips_the_knobs_that_never_gained(box, monkeypatch):
    slow_program.write(box)
    box.write("corpus.toml", MANIFEST)
    with closing(Replay(None, Clock(600))) as replay:
        context = set_up(box, replay, monkeypatch)[2]
        for_speed = space.space_for(context).choices
        for_size = space.space_for(replace(context, options=Options(objective="size"))).choices
    assert for_size.keys() - for_speed.keys() == set(seeds.FRUITLESS["gcc"])
    assert for_speed[knobs.PGO] == ["on"]


def test_a_search_is_not_cut_short_by_what_another_one_has_tried(box, monkeypatch):
    def stored(plan):
        return Screening((plan.fullest.text,), OK, [(1.0, 1.0)])

    slow_program.write(box)
    box.write("corpus.toml", MANIFEST)
    with closing(Replay(None, Clock(600))) as replay:
        bench, _, context = set_up(box, replay, monkeypatch)
        board, context = Leaderboard(bench.meter), replace(context, options=Options(strategy="ric"))
        for most in (30, 40):
            trials = Trials(bench, board, stored=stored)
            Search(context, trials).run(most, Deadline(replay.clock), 0)
            assert len(trials.done) == most


def test_a_sequence_from_scratch_can_win_and_is_what_the_next_build_gets(tmp_path):
    box = Sandbox(tmp_path, installed(CLANGS[-1]))
    slow_program.build(box)
    assert "strategy for gcc" in box.refusal("smartcc tune --strategy RIC -- ./app")
    report = box.json(
        "smartcc tune --json --strategy ic.ga.10 --trials 2 --output ../best -- ./app"
    )
    assert report["rejected"] == 0
    assert "default" not in report["recipes"][str(box.folder / "work.c")]["passes"]
    assert slow_program.origins(box) == ["pinned", "tuned"]
    assert slow_program.same_code(box, "app", "../best")


def test_dynamic_features_tell_a_random_walk_from_a_steady_one(box, monkeypatch):
    box.write("corpus.toml", MANIFEST.replace('"main.c", "work.c"', '"walk.c"'))

    def features(body):
        box.write("walk.c", WALK % body)
        with closing(Replay(None, Clock(600))) as replay:
            found = set_up(box, replay, monkeypatch)[2].trace()
        return dict(zip(tracing.NAMES, found, strict=True))

    steady = features("sum += cells[i & 1023]++;")
    wild = features("if (state >> 31) sum += cells[state >> 8 & 0xfffff]++;")
    assert steady["own_stride_8"] > 0.99 > 0.01 > wild["own_stride_8"]
    assert steady["surprises_12"] < 0.01 < 0.1 < wild["surprises_12"]
    assert steady["width_8"] == wild["width_8"] == 1
    assert steady["log_lines"] == pytest.approx(4.86, abs=0.02)  # 8 KiB, in lines of 64 bytes


def test_train_adds_a_papers_measurements_to_those_that_it_has(box):
    slow_program.write(box)
    box.write("corpus.toml", MANIFEST)
    box.run("smartcc train --trials 1 --output ../kd .")
    box.run("smartcc train --trials 3 --output ../kd --strategy ric .")
    (program,) = programs.read_texts(box.base / "kd", "gcc")
    assert len(program.measurements) == 4
    assert len(program.features[tracing.KEY]) == len(tracing.NAMES)


def test_evaluate_leaves_a_program_out_and_measures_nothing_twice(box):
    slow_program.write(box, mark="-funroll-all-loops")
    box.write("main.c", slow_program.MAIN + (box.folder / "work.c").read_text())
    teach(box, unrolling_gains())
    with closing(database.connect(box.home)) as connection:
        own = programs.load(connection, "gcc")[0]
        huge = [Measurement("level=2 unroll=on", "ok", "paired", [(1e30, 1.0)])]
        programs.store(connection, replace(own, measurements=huge))
    box.write("corpus.toml", MANIFEST.replace("spin", own.name).replace(', "work.c"', ""))
    command = "smartcc evaluate --json --strategy regression@1,fixed --strategy predicted ."
    found = box.json(command)["strategies"]
    guided, fixed = found["regression@1"], found["fixed"]["programs"][0]
    assert "unroll=all" in guided["programs"][0]["recipe"]
    assert (guided["trials"], guided["nps"], guided["wrong"]) == (1, 1, 0)
    assert guided["over_o3"] > 1.5
    assert 0.5 < guided["npi"] <= 1
    assert fixed["recipe"] != "level=2 unroll=on"
    stored = {path: path.read_bytes() for path in (box.base / "state/evaluation").rglob("*.jsonl")}
    again = box.json(f"{command} --output page.html")["strategies"]
    assert b"regression@1" in box.files()["page.html"]
    assert again["regression@1"]["speedup"] == guided["speedup"]
    assert {path: path.read_bytes() for path in stored} == stored


def test_evaluate_gives_the_allowed_link_choices_and_finds_the_best_in_hindsight(box):
    slow_program.write(box, mark="-funroll-loops")
    box.write("corpus.toml", MANIFEST)
    methods = "predicted,expert,random.large@6,best,best.untuned"
    found = box.json(f"smartcc evaluate --json --allow recommended --strategy {methods} .")
    picked = {name: each["programs"][0] for name, each in found["strategies"].items()}
    assert "fast_paths=on" in picked["predicted"]["recipe"]
    assert picked["expert"]["recipe"] == "fast_paths=on level=3 lto=on pgo=on"
    assert "unroll=on" in picked["best"]["recipe"]
    assert picked["best"]["speedup"] > 2 > picked["best.untuned"]["speedup"]


def test_tuning_one_program_improves_the_prediction_for_another(box):
    slow_program.build(box)
    with closing(database.connect(box.home)) as connection, connection:
        connection.execute("DELETE FROM models")
    box.write("other.c", (slow_program.WORK % "").replace("spin * 3", "spin * 5"))
    explain = "smartcc explain --json -- -O2 -c other.c"
    before = box.json(explain)["expected"] or 1
    box.run("smartcc tune --trials 6 --without pgo,lto -- ./app")
    after = box.json(explain)
    assert (after["neighbours"][0], after["recipe"]["level"]) == (str(box.folder / "app"), "3")
    assert after["expected"] > before + 0.02
