"""Seeded C programs of the kinds that csmith lacks. Each is well defined and prints every bit."""

from random import Random

_HEAD = """
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
volatile unsigned hidden = 1;
static unsigned long long hash;
static void mix(unsigned long long bits) { hash = (hash ^ bits ^ hash >> 29) * 0x100000001b3; }
__attribute__((noinline, unused)) static void show(double x) {
    unsigned long long bits = 0;
    if (x == x) memcpy(&bits, &x, sizeof x); /* C leaves a NaN's sign open */
    mix(bits);
}
"""
_EXACT = ("sqrt#(fabs#(@))", "fabs#(@)", "floor#(@)", "fmod#(@, 3)", "copysign#(@, -1)")
_INEXACT = (
    *("cbrt#(@)", "sin#(@)", "cos#(@)", "tanh#(@)", "erf#(@)", "expm1#(-fabs#(@))", "asinh#(@)"),
    *("log10#(1 + fabs#(@))", "pow#(fabs#(@), 0.37)", "hypot#(@, 1.3)", "atan2#(@, 0.7)"),
)
_ATTRIBUTES = ('target("fma")', 'target("avx2,fma")', 'target_clones("fma", "default")')


def _program(functions, calls):
    shown = "".join(f'    {call}; printf("%llx\\n", hash);\n' for call in calls)
    return f"{_HEAD}{''.join(functions)}int main(void) {{\n{shown}    return 0;\n}}\n"


def floats(seed, with_fma=False):
    """Loops of real and complex arithmetic and libm, on values that a compiler may or may not know.

    One program keeps to a few kinds, or nearly each would hold something that leaves it stock.
    """
    random = Random(seed)
    calls = random.choice([(), _EXACT, _EXACT + _INEXACT, _INEXACT])
    sources = random.choice(
        [["hidden"], ["hidden"], ["hidden", "counter"], ["table"], ["stored"], ["argument"]]
    )
    is_complex = random.random() < 0.3
    attribute = random.choice(_ATTRIBUTES) if with_fma and random.random() < 0.2 else "unused"
    kernels = [
        _kernel(random, f"k{n}", calls, random.choice(sources), is_complex, attribute)
        for n in range(6)
    ]
    return _program(kernels, [f"k{n}()" for n in range(6)])


def _kernel(random, name, calls, source, is_complex, attribute):
    real, suffix = random.choice([("double", ""), ("float", "f")])
    trips = random.choice([3, 5, 8, 12, 16, 24, 40])

    def literal():
        return f"{random.uniform(0.1, 3):.5f}{suffix}"

    def expression(depth):
        if not depth:
            return random.choice(["x", "y", f"(x + {literal()})"])
        a, b = expression(depth - 1), expression(random.randrange(depth))
        if calls and random.random() < 0.5:
            return random.choice(calls).replace("#", suffix).replace("@", a)
        return random.choice(
            [f"({a} * {b} + {literal()})", f"({a} * {literal()} - {b})", f"({a} / (1 + {b} * {b}))"]
        )

    body = f"return {expression(2)};"
    if is_complex:
        z, w = f"__builtin_complex(x, {literal()})", f"__builtin_complex({expression(1)}, y)"
        body = f"{real} complex z = {z} {random.choice('*/')} {w}; return __real__ z - __imag__ z;"
    fill, x = {
        "hidden": (f"in[i] = hidden * {literal()} / (i + 1)", "in[i]"),
        "stored": (f"in[i] = {literal()} * (i + 1)", "in[i]"),
        "counter": ("in[i] = 0", f"(i + 1) * {literal()}"),
        "table": ("in[i] = 0", "table[i]"),
        "argument": ("in[i] = 0", literal()),
    }[source]
    lone = "".join(
        f" show({name}_of({literal()}, {literal()}));" for _ in range(4 * (source == "argument"))
    )
    return f"""
static {real} {name}_of({real} x, {real} y) {{ {body} }}
__attribute__(({attribute})) void {name}(void) {{
    static const {real} table[] = {{{", ".join(literal() for _ in range(trips))}}};
    {real} in[{trips}], out[{trips}], sum = 0;
    for (int i = 0; i < {trips}; i++) {fill};
    for (int i = 0; i < {trips}; i++) out[i] = {name}_of({x}, {x} / {literal()});
    for (int i = 0; i < {trips}; i++) sum += out[i] * out[i];
    for (int i = 0; i < {trips}; i++) show(out[i]);
    show(sum);{lone}
}}
"""


def nests(seed):
    """Loop nests over arrays that depend on each other, with bounds of many types and shapes."""
    random = Random(seed)
    arrays = """
        static unsigned a[48][48], b[48][48], c[48][48], flat[48 * 48];
        static void fill(void) {
            for (unsigned i = 0; i < 48 * 48; i++) {
                unsigned v = flat[i] = (i + hidden) * 2654435761u;
                a[i / 48][i % 48] = v >> 3, b[i / 48][i % 48] = v >> 9, c[i / 48][i % 48] = v >> 17;
            }
        }
        static void sum(void) {
            for (int i = 0; i < 48 * 48; i++)
                mix(a[i / 48][i % 48] + 3 * b[i / 48][i % 48] + 5 * c[i / 48][i % 48] + flat[i]);
        }
    """
    calls = [
        f"fill(); n{n}({random.randrange(3, 40)} * hidden, {random.randrange(40)} * hidden, flat);"
        " sum()"
        for n in range(4)
    ]
    return _program([arrays, *(_nest(random, f"n{n}") for n in range(4))], calls)


def _nest(random, name):
    counter = random.choice(["int", "int", "unsigned", "long", "short", "unsigned char"])
    names = "ijk"[: random.choice([2, 2, 3])]

    def element():
        if random.random() < 0.25:
            return random.choice(["p[i * m + j]", "p[i * m + j]", "flat[j * n + i]", "p[i]"])
        row, column = (f"{random.choice(names)} + {random.randrange(3)}" for _ in "rc")
        return f"{random.choice('abc')}[{row}][{column}]"

    def statement():
        guard = random.choice(["", "", "", f"if ({element()} & 4) ", "if (i > j) "])
        value = f"{element()} {random.choice('+*^-')} {element()}"
        return f"{guard}{element()} {random.choice(['=', '+=', '^='])} {value};"

    text = " ".join(statement() for _ in range(random.randint(1, 3)))
    if random.random() < 0.2:
        text += f" if ({element()} % 61 == 0) break;"
    for depth, each in reversed(list(enumerate(names))):
        bound = random.choice(["nmn"[depth]] * 3 + [str(random.randrange(2, 40)), *names[:depth]])
        header = random.choice(
            ["@ = 0; @ < #; @++"] * 4 + ["@ = #; @ > 0; @--", "@ = 1; @ <= #; @ += 2"]
        )
        text = f"for ({counter} {header.replace('@', each).replace('#', bound)}) {{ {text} }}"
    signature = f"void {name}({counter} n, {counter} m, unsigned *p)"
    return f"__attribute__((noinline)) {signature} {{ {text} }}\n"


def machines(seed):
    """State machines: a switch in a loop, whose cases choose the next state."""
    random = Random(seed)
    functions = []
    for number in range(3):
        states = random.randint(3, 9)

        def move(states=states):
            a, b = random.randrange(states), random.randrange(states)
            return random.choice(
                [
                    f"state = {a}; break;",
                    f"state = x >> 9 & 1 ? {a} : {b}; break;",
                    f"if (x % 5 == 0) {{ state = {a}; continue; }} state = {b}; break;",
                    f"if (x % 3 == 0) state = {a}; break;",
                    f"while (x & 64) x >>= 1; state = {a};",
                    f"if (x % 97 == 0) return y; state = (x >> 4) % {states}; break;",
                ]
            )

        cases = "\n".join(
            f"case {state}: y = y * {random.randrange(3, 99)} + x; {move()}"
            for state in range(states)
        )
        functions.append(f"""
            __attribute__((noinline)) unsigned m{number}(unsigned x, int n) {{
                unsigned y = 0;
                for (int state = 0; n-- > 0;) {{
                    x = x * 1664525 + 1013904223;
                    switch (state) {{ {cases} }}
                    y ^= state;
                }}
                return y;
            }}
        """)
    calls = [f"for (int n = 0; n < 99; n++) mix(m{n}(hidden + n, n))" for n in range(3)]
    return _program(functions, calls)
