"""What in a unit lets optimisation change its results, and what does not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.analysis.features import library, risks
from smartcc.analysis.features.rounding.detection import float_risks
from smartcc.analysis.features.summary import Summary

HEAD = "#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n"
LOOP = "for (int i = 0; i < 8; i++)"
FOLDABLE = {
    "counter": f"void f(double *v) {{ {LOOP} v[i] = cbrt(i); }}",
    "table": f"const float t[8] = {{2, 3}}; void f(float *v) {{ {LOOP} v[i] = asinhf(t[i]); }}",
    "local table": f"void f(double *v) {{ double t[99] = {{2, 3}}; {LOOP} v[i] = erf(t[i]); }}",
    "static table": f"void f(double *v) {{ static double t[8] = {{2}}; {LOOP} v[i] = erf(t[i]); }}",
    "string": f'void f(double *v) {{ {LOOP} v[i] = cbrt("abcdefgh"[i]); }}',
    "argument": "double g(double x) { return cbrt(x); } double f(void) { return g(27); }",
    "result": "double g(void) { return 27; } double f(void) { return cbrt(g()); }",
    "stored": "void g(double *p) { *p = 27; } double f(double *p) { g(p); return cbrt(*p); }",
    "copied": "double f(double *p, double *q) { *q = 3; memcpy(p, q, 80); return cbrt(*p); }",
    "structure": """
        struct S { double a[9]; }; double g(struct S s) { return cbrt(s.a[1]); }
        struct S h(void) { struct S s; s.a[1] = 27; return s; } double f(void) { return g(h()); }
    """,
    "pointer in memory": """
        struct S { double *p; }; double g(struct S *s) { return cbrt(*s->p); }
        double f(void) { double x = 27; struct S s = {&x}; return g(&s); }
    """,
    "address of a parameter": """
        double h(double *p) { return cbrt(*p); } double g(double x) { return h(&x); }
        double f(void) { return g(27); }
    """,
    "equal": "double f(int n) { return n == 27 ? cbrt(n) : 0; }",
    "difference": """
        void f(double *v, int n) { for (int i = n; i < n + 4; i++) v[i] = cbrt(i - n); }
    """,
    "exponent": """
        double g(double x, int n) { return pow(x, n); } double f(double x) { return g(x, 2); }
    """,
    "callback": """
        static double h(double x) { return cbrt(x); }
        double g(double (*p)(double)) { return p(27); }
        double f(void) { return g(h); }
    """,
    "libm by pointer": """
        double g(double (*p)(double)) { return p(27); } double f(void) { return g(cbrt); }
    """,
}
SAFE = {
    "exact": f"void f(double *v) {{ {LOOP} v[i] = sqrt(i) + fabs(floor(i / 3.0)); }}",
    "input": f"void f(double *v) {{ {LOOP} v[i] = cbrt(v[i] + i) + pow(v[i], 2.5); }}",
    "literal": f"void f(double *v) {{ double two = 2; {LOOP} v[i] /= log(two); }}",
    "from outside": f"void f(double *v) {{ {LOOP} v[i] = sin(rand()); }}",
    "product": f"""
        void f(double *c, double *a, double *b) {{ {LOOP} c[i] = 0; {LOOP} c[i] += a[i] * b[i]; }}
    """,
}


@pytest.fixture
def found(cc, dump):
    def run(source, *options, **more):
        lines = dump(cc, source, *options, **more)
        return float_risks(cc.family, lines, Summary(cc.family, lines).facts)[0]

    return run


@pytest.mark.parametrize("case", [*FOLDABLE, *SAFE])
def test_libm_is_a_risk_where_its_arguments_may_become_constants(found, case):
    assert (risks.FOLDABLE in found(HEAD + (FOLDABLE | SAFE)[case])) == (case in FOLDABLE)


def test_whole_numbers_are_no_risk(found):
    source = """
        typedef unsigned long size;
        size square(size complexity) { return complexity * complexity; }
        size f(size a) { return __builtin_add_overflow(a, a, &a) ? square(3) : a; }
    """
    assert not found(source)


def test_constants_are_followed_through_cxx_objects(found):
    source = """
        struct Cube { double v; Cube(double x) : v(x) {} ~Cube(); double side() const; };
        double Cube::side() const { return __builtin_cbrt(v); }
        Cube make(const double &x) { return Cube(x); }
        double f(double x) { return make(%s).side(); }
    """
    assert risks.FOLDABLE in found(source % "27", cxx=True)
    assert risks.FOLDABLE not in found(source % "x", cxx=True)


def test_each_compiler_has_its_own_inexact_arithmetic(cc, found):
    real = f"void f(double *v) {{ {LOOP} v[i] = i * 0.1 + 0.3; }}"
    assert (risks.FOLDABLE in found(real)) == (cc.family == "clang")
    assert not found(real, "-ffp-contract=off")
    whole = (
        "typedef _Complex double Z; Z g(Z a, Z b) { return a / b; } Z f(void) { return g(1, 3i); }"
    )
    assert (risks.FOLDABLE in found(whole)) == (cc.family == "gcc")


@pytest.mark.parametrize(
    ("family", "before", "within", "risk"),
    [
        ("gcc", '__attribute__((target("avx2,fma")))', "", risks.FMA_TARGET),
        ("gcc", '__attribute__((target_clones("arch=haswell", "default")))', "", risks.FMA_TARGET),
        ("gcc", '#pragma GCC target("avx512f")', "", risks.FMA_TARGET),
        ("gcc", '__attribute__((target("avx2,no-fma")))', "", None),
        ("gcc", '#pragma GCC optimize("Ofast")', "", risks.LOOSE),
        ("gcc", '__attribute__((optimize("no-fast-math")))', "", None),
        ("gcc", "int fesetround(int);", "fesetround(0);", risks.LOOSE),
        ("clang", '__attribute__((target_clones("fma", "default")))', "", risks.LOOSE),
        ("clang", "#pragma clang fp reassociate(on)", "", risks.LOOSE),
        ("clang", "#pragma clang fp contract(fast)", "", risks.LOOSE),
        ("clang", "", "#pragma clang loop vectorize(enable)", risks.LOOSE),
        ("clang", "", "#pragma clang loop vectorize(disable)", None),
    ],
)
def test_the_source_can_loosen_arithmetic(cc, found, family, before, within, risk):
    if family == cc.family:
        source = f"{before}\nvoid f(float *v) {{\n{within}\n{LOOP} *v += v[i] * v[i]; }}"
        assert set(found(source)) - {risks.INEXACT} == {risk} - {None}


def test_definitions_of_what_the_optimiser_calls_are_found(analyse):
    source = """
        #include <string.h>
        static unsigned long count(const char *s) { return *s ? 1 + count(s + 1) : 0; }
        unsigned long strlen(const char *) __attribute__((alias("count")));
        int say(const char *s) __asm__("puts");
        int say(const char *s) { return *s; }
        void *__wrap_calloc(unsigned long n, unsigned long m) { return 0; }
        void fill(char *p, int n) { memset(p, 1, n); }
    """
    found = library.defined_in(analyse(source, "-D_FORTIFY_SOURCE=2").facts)
    assert found == ["__wrap_calloc", "puts", "strlen"]


def test_a_damaged_dump_is_read_to_its_end(cc, dump):
    lines = dump(cc, HEAD + FOLDABLE["structure"])
    facts = Summary(cc.family, lines).facts

    @given(st.integers(0, len(lines) - 1), st.integers(0, 80), st.integers(1, 40))
    def check(row, column, length):
        damaged = lines[row][:column] + lines[row][column + length :]
        float_risks(cc.family, [*lines[:row], damaged, *lines[row + 1 :]], facts)

    check()
