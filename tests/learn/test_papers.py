"""The two papers' algorithms, on made-up results whose right answer is known."""

import json
import math
from dataclasses import asdict
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.learn.models import cobayn, factors, ranker
from smartcc.learn.models.network import Network, Tables
from smartcc.learn.search import hybrid
from smartcc.learn.search.space import Point, Space
from smartcc.learn.search.strategies import Sampling
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.corpus.evaluation import against_table

LEVEL = frozenset(["level"])
SCRATCH = Space({"level": ["3"]}, LEVEL, LEVEL, list("abcdef"), "", 61)
SEQUENCES = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=61).map(
    lambda passes: SCRATCH.point({}, passes)
)
VALUES = {name: ["on", ""] for name in "xyzw"}
CONFIGURATIONS = [dict(zip(VALUES, row, strict=True)) for row in product(*VALUES.values())]


def sequence(text):
    return SCRATCH.point({}, list(text))


def generations(cost, first=(), size=10, most=20):
    """The batches that the GA asks for before it must hear of them."""
    search, batches = hybrid.Generations(SCRATCH, first, Random(1), size, most), []
    while batch := list(iter(search.ask, None)):
        batches.append(batch)
        for point in batch:
            search.tell(point, cost(point))
    return batches


@given(SEQUENCES, SEQUENCES, st.integers(0, 10**6).map(Random))
def test_sequences_from_scratch_keep_one_to_61_known_passes(first, second, random):
    mutated, crossed = SCRATCH.reorder(first, random), SCRATCH.cross(first, second, random)
    assert abs(len(mutated.sequence) - len(first.sequence)) <= 1
    for point in (mutated, crossed):
        assert 1 <= len(point.sequence) <= 61
        assert set(point.sequence) <= set("abcdef")


@pytest.mark.parametrize("size", [10, 50])
def test_generations_improve_on_a_random_first_one(size):
    def cost(point):
        return -point.sequence.count("a") + len(point.sequence) / 7

    first, *later = generations(cost, size=size)
    assert len(first) == size
    assert all(len(batch) < size for batch in later)  # the best is carried over
    assert min(cost(p) for batch in later for p in batch) < min(map(cost, first))


def test_each_stop_rule():
    assert len(generations(lambda point: len(point.sequence) / 10_000)) == 1
    costs = iter(range(10**6))
    assert len(generations(lambda point: next(costs))) <= 4
    assert len(generations(lambda point: -next(costs), size=50, most=6)) == 6


def test_a_predicted_sequence_that_fails_gives_way_to_the_next():
    offered = [sequence("a" * length) for length in range(1, 30)]
    batches = generations(lambda p: math.inf if len(p.sequence) < 4 else 0, offered, most=1)
    assert batches == [offered[:10], offered[10:13]]


def test_the_filter_keeps_what_beats_the_levels_and_always_the_best_three():
    gains = {sequence(name): gain for name, gain in zip("abcde", (-3, 1, 4, 2, 3), strict=True)}
    assert hybrid.filtered(gains, 0) == list(map(sequence, "cedb"))
    assert hybrid.filtered(gains, 9) == list(map(sequence, "ced"))


def test_selection_from_one_program_or_from_many():
    ranked = [[sequence(name * n) for n in range(1, 12)] for name in "abc"]
    assert hybrid.centralized(ranked)[:12] == [*ranked[0], ranked[1][0]]
    chosen = hybrid.distributed(ranked, [0.65, 0.25, 0.1])[:11]
    assert [point.sequence[0] for point in chosen] == list("aaaaaaabbbc")


def test_the_cover_takes_a_sequence_for_what_the_others_leave_out():
    a, b, c = map(sequence, "abc")
    programs = [{a: 0.5, b: 0.49, c: -1}, {a: 0.5, b: 0.49, c: -1}, {a: -1, b: -1, c: 0.5}]
    assert hybrid.best_cover(programs, 2) == [a, c]


@pytest.mark.parametrize("count", [2, 3])
def test_the_papers_svm_ranks_the_like_program_first(count):
    vectors = [[90.0, 2, 0, 4], [3, 80, 0, 5], [4, 3, 0, 70]][:count]
    assert np.argmax(ranker.decision_values(vectors, [5, 70, 900, 6])) == 1


@pytest.fixture(scope="module")
def cases():
    """x gains where the first hidden factor is high, and loses elsewhere; y and z gain if alike."""
    random, made = Random(0), []
    for _ in range(40):
        high, other = random.choice((-1, 1)), random.gauss(0, 1)
        features = [hidden + random.gauss(0, 0.2) for hidden in (high,) * 4 + (other,) * 3]
        results = [
            (row, (high * bool(row["x"]) + (row["y"] == row["z"]) + random.gauss(0, 0.1)) / 10)
            for row in CONFIGURATIONS
        ]
        made.append(cobayn.Case([*features, 7.0], results))
    return made


@pytest.mark.parametrize("method", [factors.COMPONENTS, factors.FACTORS])
def test_the_network_finds_both_kinds_of_dependence(cases, method):
    known = [case.features for case in cases]
    scores, weights = factors.reduce(known, method)
    assert scores.shape == (40, 2)  # Kaiser's rule
    assert weights @ (1, *known[3]) == pytest.approx(scores[3])
    tables = Tables.from_json(json.loads(json.dumps(asdict(cobayn.learn(cases, VALUES, method)))))
    for high, wanted in ((1, "on"), (-1, "")):
        network = Network(tables, [high] * 4 + [0, 0, 0, 9])
        best = network.most_probable()
        assert (best["x"], best["y"]) == (wanted, best["z"])
        random = Random(0)
        samples = [network.sample(random) for _ in range(200)]
        assert sum(row["y"] == row["z"] and row["x"] == wanted for row in samples) > 150


def test_a_chain_sees_what_independent_choices_cannot():
    results = [
        (row, float(row["y"] == row["z"]) + Random(n).random() / 2)
        for n, row in enumerate(CONFIGURATIONS * 20)
    ]
    near, far = cobayn.Case([0.0], results), cobayn.Case([9.0], [(r, -g) for r, g in results])

    def alike(is_chain):
        network = Network(cobayn.of_nearest([far, near], [1.0], VALUES, is_chain), [1.0])
        random = Random(0)
        return sum((row := network.sample(random))["y"] == row["z"] for _ in range(200))

    assert alike(True) > 160 > 130 > alike(False)


def test_the_predictor_ranks_by_what_like_programs_gained(cases):
    ranked = cobayn.by_predicted_speedup(cases, [-1] * 4 + [0, 0, 0, 7], CONFIGURATIONS)
    assert all(row["x"] == "" and row["y"] == row["z"] for row in ranked[:4])


def test_samples_never_repeat_and_reach_the_whole_space():
    space = Space({name: ["on"] for name in VALUES}, frozenset(VALUES))
    search = Sampling(space, [], Random(0), lambda random: {"x": "on"})
    points = list(iter(search.ask, None))
    assert (points[0], len(points), len(set(points))) == (Point((("x", "on"),)), 16, 16)


def test_npi_is_the_share_of_the_possible_saving():
    table = {Recipe({"level": "3"}): 0.0, Recipe({"level": "2"}): math.log(2)}
    assert against_table(math.log(1 / 0.8), table) == pytest.approx((0.625, 0.4))
    assert against_table(0.0, {Recipe({"level": "3"}): 0.0}) == (1.0, None)
