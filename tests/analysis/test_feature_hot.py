import pytest

from smartcc.analysis.features.branches import combine, probabilities
from smartcc.analysis.features.counts import NAMES
from smartcc.analysis.features.graph import Graph
from smartcc.analysis.features.model import UnitFacts
from smartcc.analysis.features.summary import block_frequencies, read

TRIPS = 0.88 / 0.12  # of the body of a loop that is tested at the top
PRELUDE = "int g; void mark(void); void abort(void), exit(int);\n"
NEST = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) g += i * j;"


def functions_of(cc, lines):
    return {function.name: function for function in read(cc.family, lines, UnitFacts())}


def test_each_heuristic(cc, dump):
    """Each branch is followed by another, so that neither side counts as a return."""
    cases = {
        "none": ("if (a < b) c++;", 0.5),
        "pointer": ("if (p == 0) c++;", 0.4),
        "equals": ("if (a == 7) c++;", 0.16),
        "negative": ("if (a < 0) c++;", 0.16),
        "positive": ("if (a > 0) c++;", 0.84),
        "guard": ("if (a < b) c += a;", 0.62),
        "store": ("if (a < b) g = 1;", 0.45),
        "call": ("if (a < b) mark();", 0.22),
        "both_call": ("if (a < b) mark(); else exit_later();", 0.5),
        "returns": ("if (a < b) return 1;", 0.28),
        "header": ("if (a < b) for (c = 0; c < d; c++) g++;", 0.75),
        "combined": ("if (p) *p = 1;", combine(combine(0.60, 0.62), 0.45)),
        "announced": ("if (__builtin_expect(a != 0, 0)) c++;", 0.1),
        "dies": ("if (a != 0) abort();", 0.0),
    }
    source = PRELUDE + "void exit_later(void);"
    for name, (statement, _) in cases.items():
        source += f"int {name}(int a, int b, int c, int d, int *p) {{ {statement}"
        source += " if (c < d) c = d; return c; }\n"
    found = {}
    for name, function in functions_of(cc, dump(cc, source)).items():
        graph = Graph([block.targets + block.handlers for block in function.blocks])
        found[name] = probabilities(function, graph)[0][function.blocks[0].targets[0]]
    assert found == pytest.approx({name: case[1] for name, case in cases.items()}, abs=1e-5)


def test_block_frequencies(cc, dump):
    leaves = combine(1 - 0.80, 0.78)  # a loop exit, but the way round the loop has a call
    cases = {
        "top": ("for (int i = 0; i < n; i++) mark();", TRIPS, 1),
        "bottom": ("do mark(); while (--n);", 1 / 0.12, 1),
        "nested": ("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) mark();", TRIPS**2, 2),
        "after": ("while (n--) g++; mark();", 1, 1),
        "endless": ("for (;;) mark();", 100, 1),
        "breaks": (
            "while (g < n) { if (a < b) break; mark(); } if (a < n) g = 0;",
            0.88 * (1 - leaves) / (1 - 0.88 * (1 - leaves)),
            1,
        ),
        "cases": (
            "switch (n) { case 1: mark(); break; case 4: g++; break; default: g--; }",
            1 / 3,
            0,
        ),
        "main": ("for (int i = 0; i < 9; i++) mark(); exit(0);", TRIPS, 1),
    }
    source = PRELUDE + "".join(
        f"int main(void) {{ {body} }}"
        if name == "main"
        else f"void {name}(int n, int a, int b) {{ {body} }}"
        for name, (body, _, _) in cases.items()
    )
    for name, function in functions_of(cc, dump(cc, source)).items():
        frequencies, depth = block_frequencies(function)
        marks = [
            f for f, b in zip(frequencies, function.blocks, strict=True) if "mark" in b.callees
        ]
        assert (marks, depth) == ([pytest.approx(cases[name][1])], cases[name][2]), name


def test_the_deeper_nest_is_hotter(analyse):
    summary = analyse(f"{PRELUDE} void a(int n) {{ while (n--) g++; }} void b(int n) {{ {NEST} }}")
    assert (summary.hot_function, summary.loop_depth, summary.repeats) == ("b", 2, True)
    assert summary.hot == summary.functions["b"]


def test_a_callee_inherits_its_callers_loops(analyse):
    summary = analyse(
        f"""{PRELUDE}
        static void leaf(void) {{ {"g = g * g + 1;" * 10} }}
        static void row(int n) {{ while (n--) leaf(); }}
        int main(int n, char **v) {{ while (n--) row(n); }}
        """
    )
    assert (summary.hot_function, summary.loop_depth) == ("leaf", 0)
    assert summary.heat == pytest.approx(TRIPS**2 * summary.hot[NAMES.index("instructions")])


def test_self_recursion(analyse):
    """The call has probability 0.22. One run is a compare, a branch, a return and 0.22 of the
    call with its jump, and there are 1 / (1 - 0.22) runs."""
    summary = analyse("void f(int a, int b) { if (a < b) f(1, 2); }")
    assert summary.heat == pytest.approx((3 + 0.22 * 2) / (1 - 0.22))
    assert (summary.repeats, summary.loop_depth) == (True, 0)


def test_mutual_recursion_outweighs_a_longer_function(analyse):
    summary = analyse(
        f"""{PRELUDE}
        static void odd(int n);
        static void even(int n) {{ if (n != 0) odd(n - 1); }}
        static void odd(int n) {{ g = g * g + 1; even(n - 1); even(n - 2); }}
        int main(int n, char **v) {{ {"g = g * g + 1;" * 5} even(n); }}
        """
    )
    assert (summary.hot_function, summary.repeats) == ("odd", True)


def test_error_paths_and_dead_code_are_cold(analyse):
    summary = analyse(
        f"""{PRELUDE}
        static void report(int n) {{ {NEST} }}
        static void unused(int n) {{ {NEST} }}
        void work(int n) {{
            if (n != 3) {{ for (int i = 0; i < n; i++) report(n); abort(); }}
            while (n--) g++;
        }}
        """
    )
    assert summary.hot_function == "work"
    assert list(summary.functions) == ["report", "work"]


@pytest.mark.parametrize(
    "use",
    [
        "void (*table[])(int) = {0, hidden};",
        "void take(void (*)(int)); int main(void) { take(hidden); }",
        'void shown(int) __attribute__((alias("hidden")));',
    ],
    ids=["table", "argument", "alias"],
)
def test_a_function_that_others_can_reach_runs_once(analyse, use):
    assert (
        analyse(f"{PRELUDE} static void hidden(int n) {{ {NEST} }} {use}").hot_function == "hidden"
    )


def test_a_body_lent_for_inlining_is_no_candidate(analyse):
    summary = analyse(
        f"""{PRELUDE}
        extern inline __attribute__((gnu_inline)) void lent(int n) {{ {NEST} }}
        void own(int) __asm__("renamed");
        void own(int n) {{ lent(n); }}
        """
    )
    assert (summary.hot_function, list(summary.functions)) == ("renamed", ["renamed"])


def test_names_outside_ascii(analyse):
    source = f"{PRELUDE} static void größe(int n) {{ {NEST} }} void f(void) {{ größe(1); }}"
    assert analyse(source).hot_function == "größe"


def test_overloads_templates_constructors_and_handlers(analyse):
    summary = analyse(
        f"""int g; void risky();
        template <class T> struct Grid {{ Grid(T n) {{ while (n--) g = g * g + 1; }} }};
        static void fill(int n) {{ Grid<int> grid(n); }}
        static void fill(long n) {{ Grid<long> grid(n); }}
        inline void recover(int n) {{ while (n--) {{ {NEST} }} }}
        int main(int n, char **) {{
            auto step = [&](long k) {{ fill(k); }};
            fill(n);
            try {{ for (int i = 0; i < n; i++) {{ risky(); step(i); }} }}
            catch (...) {{ recover(n); }}
        }}
        """,
        cxx=True,
    )
    assert summary.hot_function == "_ZN4GridIlEC2El"
    assert {"_ZL4filli", "_ZL4filll", "_ZN4GridIiEC2Ei", "_Z7recoveri"} < set(summary.functions)
