"""The network over the large choices, from the KD's measurements to a search's first trials."""

from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import product
from random import Random

import pytest
import slow_program
from hypothesis import given
from hypothesis import strategies as st

from smartcc.measure import statistics
from smartcc.store import database, models, programs, starter
from smartcc.store.programs import CALLS, TIME_SHARES
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies import proposing

SMALL = knobs.SMALL_BLOCKS
CODE = {name: knobs.LARGE[name] for name in (knobs.LEVEL, knobs.PGO, "unroll")}


@cache
def shipped():
    known = programs.read_texts(starter.FOLDER, "gcc")
    return [each for each in known if CALLS in each.features]


def with_heap(program, share):
    return replace(program, features=program.features | {TIME_SHARES: {"heap": share}})


def tried(heap_gain):
    """-O3 and the profile each gain a tenth. The allocator is not tried if its gain is None."""
    random, gains = Random(0), {}
    allocators = [""] if heap_gain is None else ["", f"malloc={SMALL}"]
    for words in product(["level=2", "level=3"], ["", "pgo=on"], ["", "unroll=on"], allocators):
        gain = 0.1 * (words[0] == "level=3") + 0.1 * bool(words[1]) + random.random() / 100
        gains[Recipe.parse(" ".join(words), "gcc")] = gain + (heap_gain if words[3] else 0)
    return gains


def first(network, program):
    choices = CODE | {knobs.MALLOC: [SMALL]}
    return proposing.propose(network, program.features, choices, {}, 1).recipes[0].settings


def test_the_allocator_is_proposed_where_the_time_goes_to_the_heap():
    known = [
        (with_heap(program, 0.4 * (at % 2)), tried(0.3 if at % 2 else -0.05))
        for at, program in enumerate(shipped()[:16])
    ]
    network, new = proposing.learn(known, "efa"), shipped()[16]
    assert first(network, with_heap(new, 0.4)).items() >= {("malloc", SMALL), ("pgo", "on")}
    assert "malloc" not in first(network, with_heap(new, 0))


def test_a_choice_that_a_program_never_tried_does_not_count_as_refused():
    known = [(each, tried(0.3 if at < 2 else None)) for at, each in enumerate(shipped()[:12])]
    assert first(proposing.learn(known, "efa"), shipped()[12])["malloc"] == SMALL


def test_there_is_no_network_until_two_programs_have_tried_enough():
    few = {Recipe({knobs.LEVEL: "3"}): 0.1}
    assert not proposing.learn([(shipped()[0], tried(None)), (shipped()[1], few)], "efa")


@given(st.sets(st.sampled_from([*knobs.LARGE])), st.booleans(), st.integers(0, 19))
def test_proposals_differ_in_code_and_make_only_the_choices_on_offer(names, has_paths, number):
    choices = {name: knobs.LARGE[name] for name in {*names, knobs.LEVEL}}
    fixed = {knobs.FAST_PATHS: "on" if has_paths else ""}
    network, features = models.load_starter("gcc")["network"], shipped()[number].features
    recipes = proposing.propose(network, features, choices, fixed, 4).recipes
    assert 2 <= len({each.without(*knobs.STANDALONE) for each in recipes}) == len(recipes) <= 4
    for recipe in recipes:
        assert (knobs.FAST_PATHS in recipe.settings) == has_paths
        assert all(v in choices[n] for n, v in recipe.without(knobs.FAST_PATHS).settings.items())


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_what_a_link_may_not_have_does_not_change_the_code_that_is_proposed(family):
    network, features = models.load_starter(family)["network"], shipped()[0].features
    free, barred = (
        proposing.propose(network, features, knobs.LARGE, given, 3).recipes
        for given in ({}, dict.fromkeys(knobs.STANDALONE, ""))
    )
    assert barred == [each.without(*knobs.STANDALONE) for each in free] != free


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_the_shipped_network_has_learned_from_the_real_programs(family):
    assert models.load_starter(family)["network"]["programs"].keys() >= {"cjson", "zopfli"}


def test_a_search_tries_what_the_network_proposes_and_teaches_it(box):
    slow_program.build(box)
    with closing(database.connect(box.home)) as connection, connection:
        connection.execute("DELETE FROM models")
    report = box.json("smartcc tune --json --trials 5 -- ./app")
    proposed = report["proposed"]
    assert proposed["programs"] == len(shipped())
    with closing(database.connect(box.home)) as connection:
        (record,) = programs.load(connection, "gcc")
        learned = models.load(connection, "gcc")["network"]["programs"]
    recipes = (Recipe.parse(each.recipe, "gcc") for each in record.measurements)
    measured = {each.only(*knobs.LARGE).without(knobs.FAST_PATHS).text for each in recipes}
    assert measured >= set(proposed["tried"]) >= set(proposed["recipes"][:3])
    assert any("pgo=on" in each for each in measured)
    assert record.name in learned
    fresh = {"SMARTCC_HOME": str(box.base / "fresh")}
    assert "no link of ./app is recorded" in box.refusal("smartcc explain ./app", **fresh)
    box.run("make -B CC=smartcc")
    for name in ("app", "work.c"):
        assert box.json(f"smartcc explain --json {name}")["proposed"] == proposed
    said = box.run("smartcc explain work.c").stdout
    assert all(each in said for each in (*proposed["recipes"], *proposed["similar"]))


def test_a_tune_from_tests_stores_what_it_timed_once_for_code_that_moves(box):
    slow_program.write(box)
    box.write("rounds.h", f"#define ROUNDS {4 * slow_program.rounds()}\n")
    first = box.folder / "app"
    for _ in range(2):
        box.run("make -B CC=smartcc")
        report = box.json("smartcc tune --json --test ./app")
        with closing(database.connect(box.home)) as connection:
            (record,) = programs.load(connection, "gcc")
        (measured,) = record.measurements
        assert (record.name, "pgo=on" in measured.recipe) == (str(first), True)
        assert statistics.estimate(measured.samples).speedup == pytest.approx(report["speedup"])
        box.folder = box.folder.rename(f"{box.folder}-again")
