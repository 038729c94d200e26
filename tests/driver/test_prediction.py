"""The ranker, the choice among recipes, and the starter KD behind both."""

import json
import math
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from sandbox import LOOP, ROOT, padding

from smartcc.learn import prediction
from smartcc.learn.models import ranker
from smartcc.rebuild.trials import tracing
from smartcc.store import decisions, models, programs, starter
from smartcc.store.home import shared
from smartcc.store.programs import Measurement
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.corpus import manifest
from smartcc.tune.strategies import learning

SKYLAKE, ZEN = "x86_64 6 85 Intel(R) Xeon(R) Processor @ 2.00GHz", "x86_64 25 17 AMD EPYC"


@pytest.fixture(params=["gcc", "clang"])
def family(request):
    return request.param


@pytest.fixture
def known(family):
    return programs.read_texts(starter.FOLDER, family)


def names(ranked):
    return [program["name"] for program in ranked]


def test_the_exported_tables_rank_as_scikit_learn_does(known):
    model = learning.make_ranker(known, [])
    library = ranker.fit([prediction.inputs(program.features) for program in known])
    random = Random(0)
    for program in known:
        features = program.features | {
            "hot": [n * random.uniform(0.5, 2) for n in program.features["hot"]]
        }
        values = library.decision_function([prediction.inputs(features)])[0]
        value_of = dict(zip((each.name for each in known), values, strict=True))
        ours = [value_of[name] for name in names(prediction.rank(model, features))]
        assert ours == pytest.approx(sorted(values, reverse=True), abs=1e-4)  # ties may swap


@pytest.mark.parametrize("count", [1, 2, 3, 60])
def test_a_known_program_is_its_own_nearest(known, count):
    model = learning.make_ranker(known[:count], [])
    # The hottest function of these is an accessor of C++'s library, so they count as one.
    alike = {p.name for p in known if p.features["hot_function"].startswith(("_ZNSt", "_ZNKSt"))}
    for program in known[:count]:
        twins = alike - {program.name} if program.name in alike else set()
        ranked = [n for n in names(prediction.rank(model, program.features)) if n not in twins]
        assert program.name in ranked[: 1 + (count > 3)]


def neighbours(*speedups, cpu=SKYLAKE):
    gains = [{recipe: math.log(s) for recipe, s in each.items()} for each in speedups]
    return [{"weight": 1, "cpu": cpu, "gains": {"2": each, "3": each}} for each in gains]


def best(ranked, cpu):
    return prediction.worthwhile(ranked, "2", cpu, 100)[0][0]


def test_what_skylake_measured_counts_little_elsewhere_and_the_reverse_in_full():
    tuned, plain = ({"level=3": 1.1, "level=3 tune=native": s} for s in (1.15, 1.05))
    ranked = neighbours(*[tuned] * 4) + neighbours(plain, cpu=ZEN)
    assert (best(ranked, SKYLAKE), best(ranked, ZEN)) == ("level=3 tune=native", "level=3")
    assert best(neighbours(tuned) + neighbours(plain, plain, cpu=ZEN), SKYLAKE) == "level=3"
    assert best(neighbours(tuned), ZEN) == "level=3 tune=native"


@pytest.mark.parametrize(
    ("inlined", "expected"), [(1.04, "align_loops=32 level=3"), (1.0, "level=3")]
)
def test_a_recipe_that_few_programs_tried_is_judged_by_its_lead_there(inlined, expected):
    for others in (1.02, 1.25):
        tried = {"level=3": 1.02, "align_loops=32 level=3": inlined}
        assert best(neighbours(tried, *[{"level=3": others}] * 3), SKYLAKE) == expected
    windfall = {"level=3": 1.3, "align_loops=32 level=3": 1.25}
    assert best(neighbours(windfall, *[{"level=3": 1.02}] * 3), SKYLAKE) == "level=3"


def test_padding_is_added_to_the_best_recipe_on_the_cores_that_gain():
    ranked = neighbours({"level=2": 1.0, "level=3 tune=native": 1.1}, cpu=ZEN)
    assert best(ranked, SKYLAKE) == "level=3 tune=native"
    ranked += [{"weight": 1, "cpu": SKYLAKE, "gains": {}, "padding": 0.03}]
    assert best(ranked, ZEN) == "level=3 tune=native"
    assert prediction.worthwhile(ranked, "2", SKYLAKE, 100) == [
        ("level=3 pad_branches=on tune=native", pytest.approx(1.1 * math.exp(0.03))),
        ("level=3 tune=native", pytest.approx(1.1)),
        ("level=2 pad_branches=on", pytest.approx(math.exp(0.03))),
    ]


def test_the_gain_of_padding_is_learned_from_pairs_on_such_a_core(known):
    times = {"level=3": 0.5, "level=3 pad_branches=on": 0.4, "level=2 pad_branches=on": 0.1}
    measured = [Measurement(text, "ok", "paired", [(1.0, new)]) for text, new in times.items()]
    both = [replace(known[0], cpu=cpu, measurements=measured) for cpu in (SKYLAKE, ZEN)]
    there, elsewhere = learning.make_ranker(both, ["level=3"])["programs"]
    assert there["padding"] == pytest.approx(math.log(1.25), abs=1e-4)
    assert "padding" not in elsewhere


def test_a_steady_gain_beats_a_gamble():
    steady, gamble = "level=3 tune=native", "level=3 peel=800"
    ranked = neighbours({steady: 1.1, gamble: 3.0}, *[{steady: 1.1, gamble: 0.9}] * 4)
    assert [recipe for recipe, _ in prediction.worthwhile(ranked, "2", SKYLAKE, 100)] == [steady]


def test_windfalls_are_capped_but_still_tell_recipes_apart():
    ranked = neighbours({"level=3": 4.0, "level=3 tune=native": 4.4, "level=2 tune=native": 2.0})
    assert prediction.worthwhile(ranked, "2", SKYLAKE, 100) == [
        ("level=3 tune=native", pytest.approx(1.43)),
        ("level=3", pytest.approx(1.3)),
        ("level=2 tune=native", pytest.approx(1.3**0.5)),
    ]


def test_a_small_gain_is_not_worth_a_recipe():
    assert prediction.worthwhile(neighbours({"level=3": 1.005}), "2", SKYLAKE, 100) == []


def test_a_large_unit_must_promise_more_at_o3():
    ranked = neighbours({"level=3 tune=native": 1.03})
    assert prediction.worthwhile(ranked, "3", SKYLAKE, 100)
    assert not prediction.worthwhile(ranked, "2", SKYLAKE, 50_000)
    assert prediction.worthwhile(ranked, "2", SKYLAKE, 50_000, has_dense_loops=True)
    assert not prediction.worthwhile(ranked, "3", SKYLAKE, 50_000, has_dense_loops=True)


def test_a_unit_that_mostly_calls_other_code_must_promise_more(each_box):
    each_box.predict("level=3 tune=native")
    body = "void f(int *v, int n) { while (n--) %s; }"
    each_box.write("own.c", body % "v[n] = v[n] * 3 + n")
    each_box.write("glue.c", "void g(int);" + body % "g(n)")
    own, glue = (each_box.json(f"smartcc explain --json -- -O2 -c {n}.c") for n in ("own", "glue"))
    assert own["origin"] == glue["origin"] == "predicted"  # a quarter is promise enough
    each_box.predict("level=3 tune=native", gain=0.04)
    own, glue = (each_box.json(f"smartcc explain --json -- -O2 -c {n}.c") for n in ("own", "glue"))
    assert (own["origin"], glue["reason"]) == ("predicted", "no_gain_expected")


def test_calls_are_counted_by_their_kind_and_estimated_frequency(family_box):
    source = """#include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    __attribute__((noinline)) int own(int n) { return n + 1; }
    int f(char **texts, int n) {
        int sum = (int)strtol(*texts, 0, 10);
        for (int i = 0; i < n; i++) free(texts[i]), sum += own(i);
        return sum + printf("%d", sum);
    }"""
    family_box.write("a.c", source)
    explained = family_box.json("smartcc explain --json -- -O2 -D_FORTIFY_SOURCE=2 -c a.c")
    calls = explained["calls"]
    assert calls["heap"] == pytest.approx(calls["own"])
    assert calls["heap"] > 3 * calls["printing"] > 0 == calls["comparing"]
    assert calls["scanning"] == pytest.approx(calls["printing"])


@pytest.mark.parametrize(
    ("cpu", "gains"),
    [
        (SKYLAKE, True),
        ("x86_64 6 158 Intel(R) Core(TM) i7-8700", True),
        ("x86_64 6 151 12th Gen Intel(R) Core(TM) i7-12700", False),
        ("x86_64 25 85 AMD", False),
        ("aarch64 0xd0c", False),
    ],
)
def test_which_processors_gain_from_padding(cpu, gains):
    assert processor.gains_from_padding(cpu) is gains


def test_padding_is_predicted_only_where_it_gains_and_is_safe(family_box):
    def is_padded(words):
        recipe = family_box.json(f"smartcc explain --json -- -O2 -c {words}")["recipe"]
        assert recipe["level"] == "3"
        return knobs.PADDING in recipe

    family_box.predict("level=3", padding=0.03)
    family_box.write("plain.c", LOOP)
    family_box.write("asm.c", LOOP + 'void pause(void) { __asm__("nop"); }')
    assert is_padded("plain.c") == processor.gains_from_padding(decisions.this_cpu())
    assert not is_padded("asm.c")


def test_prediction_never_lowers_the_level():
    ranked = neighbours({"level=2 tune=native": 1.2})
    assert prediction.worthwhile(ranked, "2", SKYLAKE, 100)
    assert not prediction.worthwhile(ranked, "3", SKYLAKE, 100)


def test_the_starter_kd_measures_every_vetted_recipe_on_each_real_program(family, known):
    small, real = (
        {program.name for program in manifest.load(Path(shared("corpus", name)))}
        for name in ("corpus.toml", "packages.toml")
    )
    assert {program.name for program in known} == small | real
    assert len(real) >= 20
    vetting = starter.read_vetting(starter.FOLDER, family)
    assert vetting.csmith_programs >= 200
    assert vetting.recipes == list(knobs.COARSE[family])
    for program in (each for each in known if each.name in real):
        measured = {Recipe.parse(m.recipe, family).text: m for m in program.measurements}
        assert not any(knobs.PADDING in text for text in measured)
        for text in vetting.recipes:
            assert measured[text].outcome == "ok"
            assert measured[text].method == "identical" or len(measured[text].samples) >= 3


def test_the_starter_kd_has_what_the_papers_strategies_learn_from(family, known):
    if family == "gcc":
        learned = [p for p in known if tracing.KEY in p.features and len(p.measurements) >= 64]
    else:
        learned = [p for p in known if sum("sroa" in m.recipe for m in p.measurements) >= 3]
    assert len(learned) >= 12


def test_the_shipped_model_is_the_one_that_the_shipped_measurements_give(family, known):
    shipped = json.loads(Path(models.starter_path(family)).read_text())
    made = learning.make_model(known, starter.vetted(family))
    for ours, theirs in zip(made["programs"], shipped["programs"], strict=True):
        assert ours | {"weights": 0, "bias": 0} == theirs | {"weights": 0, "bias": 0}
        assert ours["weights"] == pytest.approx(theirs["weights"], abs=1e-2)
    assert made["network"]["programs"].keys() == shipped["network"]["programs"].keys()


def test_a_build_predicts_from_the_starter_kd_without_making_a_kd(family_box):
    family_box.write("a.c", LOOP)
    family_box.run("smartcc -O2 -c a.c")
    # With clang, -O3 alone is expected to gain too little, and only some processors add padding.
    is_worthwhile = family_box.cc.family == "gcc" or padding()
    assert family_box.last() == ("predicted" if is_worthwhile else "no_gain_expected")
    assert family_box.json("smartcc explain --json a.c")["neighbours"]
    assert not Path(family_box.home.database).exists()


NESTS = ROOT / "benchmarks" / "programs" / "nests"
TILED = ("product", "row_product", "gram", "distances", "cheapest")
UNTILED = ("substitution", "elimination", "diffusion", "convolution", "power", "mirror")
POINTERS = """
void f(int n, double *a, double *b, double *c, int *at) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
        double sum = 0;
        for (int k = 0; k < %s; k++) sum += a[i * n + k] * b[%s * n + j];
        c[i * n + j] = sum;
    }
}
"""


@pytest.mark.parametrize("level", ["-O2", "-O3"])
def test_only_a_nest_that_is_like_a_matrix_product_gets_polly(clang_box, level):
    box = clang_box
    box.predict()
    for name, holes in {"flat": ("n", "k"), "short": ("4", "k"), "gather": ("n", "at[k]")}.items():
        box.write(f"{name}.c", POINTERS % holes)
    sources = [*(NESTS / f"{name}.c" for name in TILED + UNTILED), "flat.c", "short.c", "gather.c"]
    for source in sources:
        box.run(["smartcc", level, "-c", source])
    tiled = {Path(line["source"]).stem for line in box.log() if "-polly" in line["commands"][0]}
    assert tiled == {*TILED, "flat"}
