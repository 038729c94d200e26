import math
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from smartcc.learn.search.space import Point, Space
from smartcc.learn.search.strategies import GeneticAlgorithm, GuidedSearch, RandomSearch
from smartcc.rebuild.trials import profiler

CHOICES = {"level": ["2", "3"], **{f"flag{number}": ["a", "b"] for number in range(20)}}
SPACE = Space(CHOICES, frozenset(["flag0"]), frozenset(["level"]), ["gvn", "licm"], max_length=6)
POINTS = st.builds(
    SPACE.point,
    st.dictionaries(st.sampled_from([*CHOICES, "odd"]), st.sampled_from(["2", "a", "b", "odd"])),
    st.lists(st.sampled_from(["gvn", "licm", "default", "odd"])),
)
RANDOMS = st.integers(0, 10**6).map(Random)


def assert_inside(point):
    settings = dict(point.settings)
    assert "level" in settings
    assert all(value in CHOICES[name] for name, value in settings.items())
    if point.sequence:
        assert 2 <= len(point.sequence) <= 6
        assert 1 <= point.sequence.count("default") <= 2
        assert set(point.sequence) <= {"gvn", "licm", "default"}
    assert SPACE.point(settings, point.sequence) == point


@given(POINTS, POINTS, RANDOMS)
def test_every_operator_stays_in_the_space(first, second, random):
    made = SPACE.draw(random), SPACE.mutate(first, random), SPACE.cross(first, second, random)
    for point in (first, *made):
        assert_inside(point)


@given(POINTS, POINTS, RANDOMS)
def test_a_child_has_what_both_parents_share_and_nothing_new(first, second, random):
    child = set(SPACE.cross(first, second, random).settings)
    assert set(first.settings) & set(second.settings) <= child
    assert child <= set(first.settings) | set(second.settings)


def test_crossover_joins_one_head_and_one_tail():
    first = SPACE.point({}, ["gvn", "default", "gvn", "gvn"])
    second = SPACE.point({}, ["default", "default", "licm", "licm"])
    assert SPACE.cross(first, second, Random(0)).sequence == ("gvn", "default", "licm", "licm")


def search(strategy, seed, seeds=(), steps=120):
    """Cost falls with each of ten flags that is `a`, and one value always fails."""
    searcher, tried = strategy(SPACE, seeds, Random(seed)), {}
    for _ in range(steps):
        point = searcher.ask()
        assert point not in tried
        settings = dict(point.settings)
        good = sum(settings.get(f"flag{number}") == "a" for number in range(10))
        noise = Random(repr(point)).random() / 100
        tried[point] = math.inf if settings.get("flag19") == "b" else noise - good
        searcher.tell(point, tried[point])
    return tried


def test_the_genetic_algorithm_beats_random_search():
    def total(strategy):
        return sum(min(search(strategy, seed).values()) for seed in range(10))

    assert total(GeneticAlgorithm) < total(RandomSearch) - 20


def test_a_surrogate_finds_small_gains_in_noise_sooner():
    def true_gain(strategy, seed):
        random = Random(seed)
        effects = {(n, v): random.gauss(0.005, 0.012) for n in CHOICES for v in CHOICES[n]}
        searcher, found = strategy(SPACE, [SPACE.point({})], random), {}
        for _ in range(60):
            point = searcher.ask()
            cost = sum(map(effects.get, point.settings))
            found[cost + random.gauss(0, 0.01)] = -cost
            searcher.tell(point, list(found)[-1])
        return found[min(found)]

    guided, plain = (
        sum(true_gain(strategy, seed) for seed in range(12))
        for strategy in (GuidedSearch, GeneticAlgorithm)
    )
    assert guided > 1.1 * plain


def test_a_step_changes_the_best_point_so_far():
    steps = [{"flag2": "a"}, {"flag1": "b"}, {"missing": "on"}]
    searcher = GuidedSearch(SPACE, [], Random(0), steps)
    searcher.tell(SPACE.point({"flag0": "a"}), 0.5)
    searcher.tell(SPACE.point({"flag1": "b"}), 0.0)
    assert searcher.ask() == SPACE.point({"flag1": "b", "flag2": "a"})
    assert searcher.ask() == SPACE.point({})


def test_steps_that_gained_side_by_side_are_joined_by_the_next():
    steps = [{"flag1": "a"}, {"flag2": "a"}, {"flag3": "a"}, {"flag4": "a"}]
    searcher = GuidedSearch(SPACE, [], Random(0), steps)
    searcher.tell(SPACE.point({}), 0.0)
    for point, cost in [(searcher.ask(), cost) for cost in (-0.02, 0.01, -0.03)]:
        searcher.tell(point, cost)
    assert searcher.ask() == SPACE.point({"flag1": "a", "flag3": "a", "flag4": "a"})


def test_only_a_tight_budget_gives_up_units_that_compile_slowly_and_run_little():
    shares = {"hot": 0.7, "warm": 0.2, "bulky": 0.06, "small": 0.04}
    seconds = {"hot": 4, "warm": 9, "bulky": 8, "small": 0.2}
    assert profiler.worth_compiling(shares, seconds.get, 1) == ["hot", "small"]
    assert profiler.worth_compiling(shares, seconds.get, 14) == ["hot", "warm", "small"]
    assert profiler.worth_compiling(shares, seconds.get, 30) == list(shares)
    assert profiler.worth_compiling(shares | {"small": 0.005}, seconds.get, 1) == ["hot"]


def test_a_point_from_an_earlier_search_is_not_proposed():
    seeds = [SPACE.point({"flag1": "b"}), SPACE.point({"level": "2"})]
    searcher = GuidedSearch(SPACE, seeds, Random(0))
    searcher.tell(seeds[0], 0.0)
    assert searcher.ask() == seeds[1]


def test_seeds_come_first_and_a_seed_number_repeats_the_search():
    seeds = [SPACE.point({"flag1": "b"}), SPACE.point({"level": "2"})]
    tried = list(search(GeneticAlgorithm, 5, seeds * 2, 30))
    assert tried[:2] == seeds
    assert tried == list(search(GeneticAlgorithm, 5, seeds * 2, 30))
    assert tried != list(search(GeneticAlgorithm, 6, seeds * 2, 30))


def test_an_exhausted_space_ends_the_search():
    searcher = GeneticAlgorithm(Space({"x": ["on"]}), [], Random(0))
    assert {searcher.ask(), searcher.ask()} == {Point(()), Point((("x", "on"),))}
    assert searcher.ask() is None
