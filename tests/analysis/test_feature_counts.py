import pytest

from smartcc.analysis.features import counts
from smartcc.analysis.features.counts import NAMES
from smartcc.analysis.features.model import Block, Function


def named(vector):
    return dict(zip(NAMES, vector, strict=True))


def check(vector, **expected):
    found = named(vector)
    assert {name: found[name] for name in expected} == expected


def test_the_names_are_48_distinct_identifiers():
    assert len(set(NAMES)) == len(NAMES) == 48
    assert all(name.isidentifier() and name.islower() for name in NAMES)


def test_the_size_and_phi_classes_partition_the_blocks():
    function = Function("f")
    for size, phis in [(14, 0), (15, 1), (500, 3), (501, 4)]:
        block = Block()
        block.size, block.phis = size, phis
        function.blocks.append(block)
    check(
        counts.of_function(function),
        blocks_with_under_15_instructions=1,
        blocks_with_15_to_500_instructions=2,
        blocks_with_over_500_instructions=1,
        blocks_with_no_phis=1,
        blocks_with_1_to_3_phis=2,
        blocks_with_over_3_phis=1,
    )


def test_every_feature_of_a_triangle(analyse):
    """entry: compare, branch; then: multiply, store, jump; end: phi, store, return."""
    summary = analyse("int g, h; void f(int a, int b) { if (a < b) { a = a * b; g = a; } h = a; }")
    assert {name: value for name, value in named(summary.hot).items() if value} == {
        "instructions": 8,
        "assignments": 3,
        "integer_binops": 1,
        "terminators": 3,
        "memory_instructions": 2,
        "conditional_branches": 1,
        "unconditional_branches": 1,
        "stores": 2,
        "other_instructions": 1,
        "phis": 1,
        "blocks_with_no_phis": 2,
        "blocks_with_1_to_3_phis": 1,
        "blocks": 3,
        "mean_instructions_per_block": 8 / 3,
        "edges": 3,
        "critical_edges": 1,
        "mean_phis_per_block": 1 / 3,
        "blocks_with_1_succ": 1,
        "blocks_with_2_succs": 1,
        "blocks_with_1_pred": 1,
        "blocks_with_2_preds": 1,
        "blocks_with_1_succ_1_pred": 1,
        "blocks_with_under_15_instructions": 3,
    }


def test_instruction_kinds(analyse):
    summary = analyse(
        r"""
        struct node { int key; double weights[4]; struct node *next; };
        struct pair { long a, b; };
        typedef float v4 __attribute__((vector_size(16)));
        int count(const char *, ...); double scale(double); char *name(int); struct pair both(void);
        int bits(int a, int b) { return ((a & b) | (a << 2)) ^ (b >> 1); }
        int ints(int a, int b) { return a * b + a / b - a % b; }
        double floats(double a, double b, double c) { return a * b + c / a; }
        long convert(int i, float f) { double d = f; float g = i; return (long)(d * g) + i; }
        void memory(struct node *n, long i) { n->next->weights[i] = 0; }
        float lanes(v4 a, v4 b) { return (a + b)[1]; }
        long aggregate(void) { struct pair p = both(), q = p; return q.a; }
        double calls(int i) {
            int n = count("a, \"b\" = (@ints; <c>\\\n\377é", i, i, i, name(i));
            char *s = name(n);
            return scale(*s);
        }
        int assembly(int x) { __asm__("nop\n}\n;; \"(" : "+r"(x)); return x; }
        void atomic(int *p) { __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }
        """
    )
    of = summary.functions
    check(of["bits"], bitwise_binops=5, integer_binops=0, loads=0, stores=0)
    check(of["ints"], integer_binops=5, float_binops=0)
    check(of["floats"], float_binops=3, integer_binops=0, calls=0)
    check(of["convert"], float_conversions=3, integer_conversions=2)
    check(of["memory"], loads=1, stores=1, address_computations=3, memory_instructions=5)
    check(of["lanes"], vector_instructions=2, float_binops=1)
    assert named(of["aggregate"])["aggregate_instructions"] > 0
    check(
        of["calls"],
        calls=4,
        calls_with_pointer_args=1,
        calls_with_over_4_args=1,
        calls_returning_integer=1,
        calls_returning_float=1,
        calls_returning_pointer=2,
    )
    check(of["assembly"], other_instructions=1, calls=0)
    check(of["atomic"], memory_instructions=1, calls=0)

    unit = named(summary.unit)
    assert unit["loads"] == sum(named(vector)["loads"] for vector in of.values())
    assert unit["mean_instructions_per_block"] == unit["instructions"] / unit["blocks"]


def test_control_flow(analyse):
    of = analyse(
        """
        int g;
        void pick(int x) {
            switch (x) { case 1: case 2: g = 1; break; case 5: g = 2; break; default: g = 3; }
        }
        void threaded(int i) {
            static void *table[] = {&&one, &&two};
            goto *table[i];
            one: g = 1;
            two: g++;
        }
        void loop(int n) { int a = 0, b = 1, c = 2; while (n--) { a += b; b += c; c += a; } g = a; }
        void hinted(long x) { if (__builtin_expect(x, 0)) g = 1; }
        void leaps(void) { __asm__ goto("" :::: out); g = 1; out: g++; }
        """
    ).functions
    check(of["pick"], switches=1, edges=6, blocks_with_over_2_succs=1, blocks_with_over_2_preds=1)
    check(of["threaded"], indirect_branches=1, blocks_with_2_succs=1)
    check(of["loop"], phis=4, blocks_with_over_3_phis=1, blocks_with_2_succs_2_preds=1, edges=4)
    check(of["hinted"], calls=0, conditional_branches=1)
    check(of["leaps"], blocks=3, edges=3, unconditional_branches=1, other_instructions=1)


def test_a_throwing_call_ends_its_block(analyse):
    source = """
        namespace ns { template <class A, class B> struct Box { A *a; B b; ~Box(); }; }
        int risky(ns::Box<int, void (*)(int, int)> *, int (*)(int, int));
        int f() { ns::Box<int, void (*)(int, int)> box; return risky(&box, nullptr); }
    """
    check(
        analyse(source, cxx=True).functions["_Z1fv"],
        calls=3,
        calls_with_pointer_args=3,
        calls_with_over_4_args=0,
        calls_returning_integer=1,
        blocks_with_2_succs=1,
        conditional_branches=0,
    )


def test_unnamed_types_and_handlers_do_not_hide_the_parameters(analyse):
    source = """
        struct Job { int run(); ~Job(); };
        extern "C" double f(int (Job::*method)(), double x, int *p) {
            Job job;
            struct { int a; struct { float b; } c; } local;
            while ((job.*method)()) local.a++;
            return x * x;
        }
        extern "C" int g(int *p, int *q) { Job job; return job.run() + (p == q); }
    """
    summary = analyse(source, cxx=True)
    assert (summary.hot_function, summary.loop_depth) == ("f", 1)
    check(summary.hot, float_binops=1)
    check(summary.functions["g"], loads=0, stores=0)


def test_arithmetic_on_typedefs(analyse):
    of = analyse(
        """
        typedef double amount; typedef int number;
        amount next(void);
        amount total(number n) { amount s = 0; while (n > 0) { s += next(); n -= 1; } return s; }
        """
    ).functions
    check(of["total"], float_binops=1, integer_binops=1, calls_returning_float=1)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("double g; int f(double *p, int i) { g = *p; return i * 3; }", False),
        ("float f(float a, float b, float c) { return a * b + c; }", True),
        ("_Complex double f(_Complex double z) { return z + z; }", True),
        ("typedef float v __attribute__((vector_size(16))); void f(v *a) { *a += *a; }", True),
        ("double f(double a) { return __builtin_fma(a, a, a); }", True),
        ("typedef double t8; t8 f(t8 a, t8 b) { return a / b; }", True),
    ],
    ids=["moves", "fused", "complex", "vector", "builtin", "typedef"],
)
def test_uses_floats(analyse, source, expected):
    assert analyse(source).uses_floats is expected
