import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from smartcc.analysis.features.counts import NAMES
from smartcc.analysis.features.frequency import MAX_CYCLIC, propagate
from smartcc.analysis.features.graph import Graph, post_dominators
from smartcc.analysis.features.summary import Summary

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
graphs = st.integers(1, 10).flatmap(
    lambda n: st.lists(
        st.lists(st.integers(0, n - 1), max_size=3, unique=True), min_size=n, max_size=n
    )
)


def frequencies_of(weights):
    return propagate(Graph(weights), weights, {0: 1.0})


def as_llvm(successors):
    lines = ["define void @f(i32 %x) {"]
    for number, targets in enumerate(successors):
        cases = [f"    i32 {i}, label %b{target}" for i, target in enumerate(targets[1:])]
        jump = [f"  switch i32 %x, label %b{targets[0]} [", *cases, "  ]"] if targets else []
        lines += [f"b{number}:", *(jump or ["  ret void"])]
    return [*lines, "}"]


def as_gimple(successors):
    lines = [";; Function f (f, funcdef_no=0)", "void f (int x)", "{"]
    for number, targets in enumerate(successors):
        first, *rest = [target + 2 for target in targets] or ["EXIT"]
        lines += [
            f";;   basic block {number + 2}, loop depth 0",
            "  gimple_switch <x_1(D), default: <L0>>" if targets else "  gimple_return <NULL>",
            f";;    succ:       {first}",
            *(f";;                {target}" for target in rest),
        ]
    return [*lines, "}"]


@settings(seeded, max_examples=300)
@given(graphs)
def test_flow_is_conserved(successors):
    """A tenth of the flow leaks at each node, which keeps every loop below the cap."""
    weights = [{target: 0.9 / len(targets) for target in targets} for targets in successors]
    frequencies = frequencies_of(weights)
    for node, frequency in enumerate(frequencies):
        inflow = (node == 0) + sum(
            f * edges.get(node, 0.0) for f, edges in zip(frequencies, weights, strict=True)
        )
        if Graph(weights).irreducible:
            assert frequency <= inflow * (1 + 1e-9)
        else:
            assert frequency == pytest.approx(inflow)


@seeded
@given(graphs, st.sampled_from([0.0, 1.0, 7.0, 1e100]))
def test_any_call_graph_gives_finite_frequencies(successors, calls):
    frequencies = frequencies_of([dict.fromkeys(targets, calls) for targets in successors])
    assert all(math.isfinite(frequency) and frequency >= 0 for frequency in frequencies)


@seeded
@given(graphs)
def test_post_dominators_match_their_definition(successors):
    graph, end = Graph(successors), len(successors)
    on_every_path = {end: [end]}
    for node in reversed(graph.order):
        paths = [on_every_path[end if graph.is_back_edge(node, t) else t] for t in successors[node]]
        common = [n for n in paths[0] if all(n in path for path in paths)] if paths else [end]
        on_every_path[node] = [node, *common]
        assert post_dominators(graph, successors)[node] == common[0]


@seeded
@given(graphs)
def test_the_readers_agree_on_any_flow_graph(successors):
    llvm, gimple = Summary("clang", as_llvm(successors)), Summary("gcc", as_gimple(successors))
    assert (llvm.unit, llvm.heat, llvm.loop_depth) == (gimple.unit, gimple.heat, gimple.loop_depth)
    assert llvm.unit[NAMES.index("edges")] == sum(map(len, successors))
    assert 1 <= llvm.heat < math.inf


def test_a_damaged_dump_still_gives_a_summary(cc, dump):
    source = r"""
        struct S { virtual double v(int); ~S(); double d[2]; }; int say(const char *, ...);
        double f(S *p, int n) {
            S s;
            for (int i = 0; i < n; i++) switch (i) { case 1: say("\"", p); default: s.d[i] *= 2; }
            asm("nop");
            return __builtin_expect(!p, 0) ? 0 : [&] { return p->v(n); }();
        }
    """
    lines = dump(cc, source, cxx=True)
    cuts = st.tuples(
        st.integers(0, min(len(lines), 300) - 1), st.integers(0, 60), st.integers(0, 60)
    )

    @settings(seeded, max_examples=40)
    @given(st.lists(cuts, max_size=40))
    def check(damage):
        damaged = list(lines)
        for line, start, length in damage:
            damaged[line] = lines[line][:start] + lines[line][start + length :]
        assert all(map(math.isfinite, Summary(cc.family, damaged).unit))

    check()


def test_a_loop_entered_by_the_side_passes_its_flow_on():
    frequencies = frequencies_of([{1: 0.1, 2: 0.9}, {2: 1.0}, {1: 0.5, 3: 0.5}, {}])
    assert frequencies == pytest.approx([1, 1.1, 2, 1])


def test_an_endless_loop_is_capped():
    assert frequencies_of([{0: 1.0}]) == pytest.approx([1 / (1 - MAX_CYCLIC)])


def test_a_very_deep_nest():
    depth = 3000  # header i enters header i + 1, or leaves for the latch of the loop around it
    headers = [[i + 1, 2 * depth - i] for i in range(depth)]
    latches = [[i] for i in reversed(range(depth))]
    summary = Summary("clang", as_llvm([*headers, *latches, []]))
    assert summary.loop_depth == depth
    assert math.isfinite(summary.heat)


def test_a_very_long_call_chain():
    lines = []
    for i in range(3000):
        lines += [f"define void @f{i}() {{", *[f"  call void @f{i + 1}()"] * 2, "  ret void", "}"]
    assert math.isfinite(Summary("clang", lines).heat)
