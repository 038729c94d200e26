"""What LTO and a recipe may not change, in code that no workload runs. The rest still gains."""

import json

import pytest
from sandbox import CLANGS, Sandbox, installed

from smartcc.toolchain.compiler import IDENTITY_QUERY, read_identity

STEP = "unsigned step(unsigned x, unsigned d) { return x / d + x % d; }\n"
HOT = """
unsigned step(unsigned, unsigned);
__attribute__((used)) unsigned hot(unsigned n) {
    unsigned s = 0; while (n--) s += step(n, 8); return s;
}
"""
HEADERS = "".join(f"#include <{name}.h>\n" for name in "errno math stdio stdlib string".split())


def compare(box, sources, options="-O2", link="", output="app", run="./app", is_at_risk=True):
    """Build as stock, with the compiler's own LTO, and from a lock with LTO.

    The lock's build must print what stock's does. Returns whether the hot loop has gained, which
    it does only if the unit of ``step`` took part in LTO.
    """
    usual = {"hot.c": HOT} if "step.cc" in sources else {"step.c": STEP, "hot.c": HOT}
    sources = usual | {name: HEADERS + text for name, text in sources.items()}
    family, version, _ = read_identity(box.run([box.cc.c, *IDENTITY_QUERY]).stdout)
    entry = f'compiler = "{family} {version}"\nrecipe = "level=3 lto=on"\n'
    lock = f'format = 1\n[[link]]\noutput = "{output}"\n{entry}'
    for name, text in sources.items():
        box.write(name, text)
        lock += f'[[unit]]\nsource = "{name}"\n{entry}options = {json.dumps(options.split())}\n'
    box.write("smartcc.lock", lock)
    objects = " ".join(name.rpartition(".")[0] + ".o" for name in sources)
    printed = []
    for compiler, more in ((box.cc.c, ""), (box.cc.c, "-O3 -flto"), ("smartcc", "")):
        for name in sources:
            box.run(f"{compiler} {options} {more} -w -c {name}")
        box.run(f"{compiler} {more} {objects} {link} -lm -o {output}")
        printed.append(box.run(["sh", "-c", run], check=False).stdout)
    assert printed[0]
    assert (printed[2], box.last()) == (printed[0], "lock"), box.log()[-1]
    assert not is_at_risk or printed[1] != printed[0]
    hot = box.run(f"objdump --disassemble=hot {output}").stdout
    return "<hot>:" in hot and "step" not in hot


LEAK = """
#include <fcntl.h>
#include <unistd.h>
struct key { char text[200]; int length; }; void wipe(struct key *, size_t);
int main(int argc, char **argv) {
    struct key *key = malloc(sizeof *key);
    volatile long at = (long)key + 64;
    char left[8] = "";
    snprintf(key->text + 64, 8, "s%d", argc);
    wipe(key, sizeof *key);
    free(key);
    pread(open("/proc/self/mem", O_RDONLY), left, 7, at);
    printf("[%s]", left);
}
"""
WIPES = {
    "memset": "void wipe(struct key *k, size_t n) { memset(k, 0, n); }",
    "loop": "void wipe(struct key *k, size_t n) { char *p = k->text; while (n--) *p++ = 0; }",
    "assignment": "void wipe(struct key *k, size_t n) { *k = (struct key){0}; }",
    "counted": "int n_wiped; void wipe(struct key *k, size_t n) { memset(k, 0, n); n_wiped++; }",
    "helper": """static void zero(void *p, size_t n) { memset(p, 0, n); }
        void wipe(struct key *k, size_t n) { zero(k->text, 200); k->length = 0; }""",
}


@pytest.mark.parametrize("kind", WIPES)
def test_a_wipe_in_another_unit_stays(family_box, kind):
    wipe = "struct key { char text[200]; int length; };\n" + WIPES[kind]
    sources = {"main.c": LEAK, "step.c": STEP + wipe}
    assert compare(family_box, sources, is_at_risk=kind == "memset")
    assert "<wipe>" in family_box.run("objdump --disassemble=main app").stdout


@pytest.mark.parametrize("wipe", ["memset(text, 0, 200)", "std::fill(text, text + 200, 0)"])
def test_a_wipe_in_a_destructor_stays(family_box, wipe):
    key = "struct key { char text[200]; ~key(); };\n"
    main = """#include <fcntl.h>
    #include <unistd.h>
    int main(int argc, char **) {
        key *secret = (key *)malloc(sizeof(key));
        volatile long at = (long)secret + 64;
        char left[8] = "";
        snprintf(secret->text + 64, 8, "s%d", argc);
        secret->~key();
        free(secret);
        pread(open("/proc/self/mem", O_RDONLY), left, 7, at);
        printf("[%s]", left);
    }"""
    step = f'#include <algorithm>\nextern "C" {STEP} {key} key::~key() {{ {wipe}; }}'
    sources = {"main.cc": key + main, "step.cc": step}
    assert compare(family_box, sources, "-O2 -fno-exceptions", is_at_risk=False)
    assert "keyD" in family_box.run("objdump --disassemble=main app").stdout


def test_an_old_clang_keeps_the_whole_unit_of_a_wipe_out_of_lto(tmp_path):
    box = Sandbox(tmp_path, installed(CLANGS[0]))
    wipe = "struct key { char text[200]; int length; };\n" + WIPES["memset"]
    assert compare(box, {"main.c": LEAK, "wipe.c": wipe}, is_at_risk=False)
    assert "-flto" not in str(
        [line["commands"] for line in box.log() if line["source"] == "wipe.c"]
    )


@pytest.mark.parametrize(
    "code",
    [
        "void f(int *p, int n) { memset(p, 0, 64); p[1] = n; }",
        "int f(int n) { int t[99]; memset(t, 0, sizeof t); return t[n]; }",
        "void f(int *p, int n) { for (int i = 0; i < n; i++) p[i] = i; }",
        "struct s { int n; }; void f(struct s *p) { p->n = 0; }",
    ],
)
def test_what_is_no_wipe_keeps_its_lto_object(family_box, code):
    family_box.write("a.c", HEADERS + code)
    family_box.run("smartcc -O2 -c a.c", SMARTCC_EFFORT="high")
    commands = str(family_box.log()[-1]["commands"])
    assert ("-flto" in commands, "'a.c'" in commands.partition("-flto")[2]) == (True, True)
    assert "noinline" not in commands


FIBER = """
#include <pthread.h>
#include <ucontext.h>
int *slot(void);
static ucontext_t fiber, back; static char stack[1 << 17];
static void body(void) { for (;;) { sscanf("1", "%d", slot()); swapcontext(&fiber, &back); } }
static void *resume(void *a) {
    *slot() = 0;
    swapcontext(&back, &fiber);
    printf("%d", *slot());
    return a;
}
int main(void) {
    pthread_t thread;
    getcontext(&fiber);
    fiber.uc_stack.ss_sp = stack, fiber.uc_stack.ss_size = sizeof stack;
    makecontext(&fiber, body, 0);
    resume(0);
    pthread_create(&thread, 0, resume, 0);
    pthread_join(thread, 0);
}
"""


OWN_DATA = {
    "variable": "static __thread int own; int *slot(void) { return &own; }",
    "errno": "int *slot(void) { return &errno; }",
    "helper": """static __thread int own; static int *find(void) { return &own; }
        int *slot(void) { return find(); }""",
}


@pytest.mark.parametrize("code", OWN_DATA.values(), ids=OWN_DATA)
def test_a_fiber_finds_each_threads_own_data(family_box, code):
    assert compare(family_box, {"main.c": FIBER, "step.c": STEP + code})


def test_a_function_that_asks_for_its_caller_keeps_it(family_box):
    main = """void *caller(void); int main(void) {
        printf("%d", (unsigned long)((char *)caller() - (char *)main) < 200); }"""
    who = "void *caller(void) { return __builtin_return_address(0); }"
    assert compare(family_box, {"main.c": main, "step.c": STEP + who})


@pytest.mark.parametrize("together", [False, True])
def test_a_program_still_overrides_a_librarys_function(each_box, together):
    box = each_box
    slow = 'for (int i = 0; i < n; i++) printf("%d %d", i, n), puts("."); ' * 4
    hook = f"int hook(int n) {{ {slow * together} return -n; }}\n"
    user = "int hook(int); int work(int n) { return hook(n) + 1; }"
    box.write(
        "main.c",
        "int printf(const char *, ...), work(int); int hook(int n) { return 50; }"
        'int main(void) { printf("%d", work(0)); }',
    )
    box.write("hidden.map", "{ local: step; };")
    sources = {"both.c": hook + user} if together else {"hook.c": hook, "user.c": user}
    run = f"{box.cc.c} main.c -L. -lx -o app && LD_LIBRARY_PATH=. ./app"
    link, is_at_risk = "-shared -Wl,--version-script=hidden.map", box.cc.family == "clang"
    assert compare(box, sources, "-O2 -fPIC", link, "libx.so", run, is_at_risk and not together)
    assert box.run(["sh", "-c", run]).stdout == "51"


def test_a_reserved_register_stays_reserved(box):
    box.write(
        "own.s",
        ".globl put, get\nput: mov %rdi, %rbx\nret\nget: mov %rbx, %rax\nret\n"
        '.section .note.GNU-stack, "", @progbits\n',
    )
    box.run("gcc -c own.s")
    main = """void put(long); long get(void);
    __attribute__((noinline)) long total(int n) { long s = 0; while (n--) s += get(); return s; }
    int main(int argc, char **argv) { put(1000); printf("%ld", total(argc + 1)); exit(0); }"""
    assert compare(box, {"main.c": main}, "-O2 -ffixed-rbx", "own.o", run="timeout 5 ./app")


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("-fcall-saved-r10", False),
        ("-mabi=sysv", False),
        ("-fno-tree-pre -fshort-wchar -mavx", True),
    ],
)
def test_an_option_that_the_link_would_lose_keeps_its_unit_out_of_lto(box, option, expected):
    box.write("a.c", STEP)
    box.run(f"smartcc -O2 {option} -c a.c", SMARTCC_EFFORT="high")
    assert ("-flto" in str(box.log()[-1]["commands"])) == expected


SIDE = 'double side(int); int main(void) { printf("%a", side(3375)); }'


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("side.c", "double side(int n) { return cbrt(n); }"),
        ("side.c", "double side(int n) { return __builtin_cbrt(n); }"),
        ("side.c", "double side(int n) { double (*f)(double) = n > 9 ? cbrt : exp; return f(n); }"),
        ("side.c", "double side(int n) { return cbrt(n) - cbrt(27.0); }"),
        ("side.cc", '#include <cmath>\nextern "C" double side(int n) { return std::cbrt(n); }'),
        ("side.c", "double side(int n) { double x = n / 33750.0; return x * 10 - 1; }"),
    ],
)
def test_another_units_constant_is_rounded_as_at_run_time(family_box, name, code):
    is_at_risk = ("cbrt" in code) == (family_box.cc.family == "gcc")
    assert compare(family_box, {"main.c": SIDE, name: code}, is_at_risk=is_at_risk)


def test_a_unit_with_libm_still_gains_from_lto(family_box):
    box = family_box
    side = "double side(int n) { return cbrt(n); }\n"
    hot = HOT + "double far(double x) { return cbrt(x); }"
    assert compare(box, {"main.c": SIDE, "side.c": side, "hot.c": hot}, is_at_risk=False)
    assert "-fno-builtin-cbrt" in str(box.log()[-2]["commands"][-1])


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("step.c", "double side(int n) { return cbrt(n) - cbrt(27.0); }"),
        ("step.c", "double side(int n) { return __builtin_cbrt(n); }"),
        ("step.c", 'double side(int n) { printf("%a", cbrt(27.0)); return cbrt(n); }'),
        ("step.c", "double side(int n) { return cbrt(n) + sin(n) * cos(n); }"),
        ("step.cc", "double side(int n) { return std::cbrt(n) / std::cbrt(8.0); }"),
    ],
)
def test_a_call_that_no_option_can_guard_costs_its_unit_nothing(box, name, code):
    code = STEP + code if name == "step.c" else f'#include <cmath>\nextern "C" {{ {STEP} {code} }}'
    assert compare(box, {"main.c": SIDE, name: code})
    assert ("sin" in code) == ("sincos" in box.run("nm app").stdout)


def test_a_function_of_libm_that_goes_to_another_unit_is_called_at_run_time(box):
    apply = "double apply(double (*f)(double), double x)"
    main = f'{apply}; int main(void) {{ printf("%a", apply(cbrt, 3375)); }}'
    assert compare(box, {"main.c": main, "step.c": f"{STEP} {apply} {{ return f(x); }}"})


THROWER = """extern "C" int each(int, int (*)(int));
static int bad = -1;
static int item(int i) { if (i == bad) throw i; return i; }
int main(int argc, char **) {
    bad = argc + 1;
    int (*volatile chosen)(int) = item;
    try { each(argc + 4, chosen); } catch (int i) { printf("caught %d", i); }
}"""
EACH = """__attribute__((noinline)) int each(int n, int (*f)(int)) {
    %s int s = 0; while (n--) s += f(n); return s;
}"""


def test_an_exception_passes_through_c(each_box):
    assert compare(each_box, {"main.cc": THROWER, "step.c": STEP + EACH % ""}, link="-lstdc++")


def test_an_exception_passes_through_c_that_has_a_profile(family_box):
    """gcc's counts fit only code that was counted with the same options for exceptions."""
    box = family_box
    hot = 'extern "C" unsigned step(unsigned, unsigned); volatile unsigned s;'
    loop = "for (unsigned i = 0; i < 99999; i++) s = step(s + i, 8);\n    bad = 4 - argc;"
    box.write("main.cc", HEADERS + hot + THROWER.replace("bad = argc + 1;", loop))
    box.write("each.c", STEP + EACH % "")
    build = "smartcc -O2 -c each.c && smartc++ -O2 -c main.cc && smartc++ main.o each.o -o app"
    box.run(["sh", "-c", f"{build} && smartcc tune --trials 1 --test ./app && {build}"])
    assert (box.last(), box.run("./app thrown").stdout) == ("tuned", "caught 2")
    assert "step" not in box.run("objdump --disassemble=main app").stdout


def test_an_exception_runs_no_cleanup_of_c_that_stock_does_not(family_box):
    each = 'static void done(int *p) { printf("done"); }\n'
    each += EACH % "int held __attribute__((cleanup(done))) = 0;"
    sources = {"main.cc": THROWER, "each.c": each}
    assert compare(family_box, sources, link="-lstdc++", is_at_risk=False)


LABELS = {
    "parameter": (
        'void label(char *to, int n) { snprintf(to, 256, "n%d", n); }',
        "void label(char *, int); int main(int c, char **v) { char s[16]; label(s, c); puts(s); }",
    ),
    "result": (
        'char *room(void); void label(int n) { snprintf(room(), 256, "n%d", n); }',
        """void label(int); static char s[16]; char *room(void) { return s; }
        int main(int c, char **v) { label(c); puts(s); }""",
    ),
    "array": (
        "extern char s[]; void label(FILE *from) { if (fgets(s, 256, from)) puts(s); }",
        """void label(FILE *); char s[16];
        int main(void) { label(fmemopen("line", 4, "r")); }""",
    ),
    "inlined in its own unit too": (
        """void label(char *to, int n) { snprintf(to, 256, "n%d", n); }
        void own(int n) { char s[300]; label(s, n); puts(s); }""",
        "void label(char *, int); int main(int c, char **v) { char s[16]; label(s, c); puts(s); }",
    ),
}


@pytest.mark.parametrize("kind", LABELS)
def test_a_generous_limit_does_not_abort_a_fortified_program(family_box, kind):
    sources = {"main.c": LABELS[kind][1], "step.c": STEP + LABELS[kind][0]}
    is_at_risk = family_box.cc.family == "gcc" and kind != "array"  # gcc 12 misses that size
    assert compare(family_box, sources, "-O2 -D_FORTIFY_SOURCE=2", is_at_risk=is_at_risk)


def test_a_fortified_call_that_only_measures_keeps_its_unit_in_lto(family_box):
    label = 'int label(char *to, int n) { return snprintf(to, snprintf(0, 0, "n%d", n) + 9, "n"); }'
    main = "int label(char *, int); int main(int c, char **v) { char s[4]; label(s, c); puts(s); }"
    sources = {"main.cc": main, "step.cc": f'extern "C" {STEP}{label}'}
    assert compare(
        family_box, sources, "-O2 -D_FORTIFY_SOURCE=2", link="-lstdc++", is_at_risk=False
    )


def test_a_fortified_check_that_stock_makes_is_still_made(family_box):
    step = """static void put(char *to, const char *from) { strcpy(to, from); }
    void greet(const char *name) { char s[4]; put(s, name); puts(s); }
    void label(char *to) { snprintf(to, 256, "%d", rand()); }"""
    main = "void greet(const char *); int main(int c, char **v) { greet(v[1]); }"
    sources, run = {"main.c": main, "step.c": STEP + step}, "./app far-too-long; echo $?"
    assert compare(family_box, sources, "-O2 -D_FORTIFY_SOURCE=2", run=run, is_at_risk=False)
    assert family_box.run(["sh", "-c", run]).stdout == "134\n"


OWN_CONSTANTS = {
    "unrolled": """double side(int n) {
        double s = 0; for (int i = 14; i < 17; i++) s += cbrt(i * i * i); return s; }""",
    "inlined": """static double root(int n) { return cbrt(n); }
        double side(int n) { return root(3375) + root(n & 8); }""",
    "fused": """static double rest(double x) { return x * 10 - 1; }
        double side(int n) { return rest(0.1); }""",
    "fused into a branch": """static int over(double x) { return x * 10 - 1 > 0; }
        double side(int n) { return over(0.1) ? n : 7; }""",
}


@pytest.mark.parametrize("code", OWN_CONSTANTS.values(), ids=OWN_CONSTANTS)
def test_a_units_own_constants_are_rounded_as_stock_does(family_box, code):
    assert compare(family_box, {"main.c": SIDE, "side.c": code}, is_at_risk=False)


def test_a_table_of_libms_functions_costs_a_unit_nothing(family_box):
    table = (
        "double (*table[])(double) = {cbrt, exp}; double side(int n) { return table[~n & 1](n); }"
    )
    assert compare(family_box, {"main.c": SIDE, "hot.c": HOT + table}, is_at_risk=False)


def test_a_program_with_its_own_malloc_gets_no_calloc(family_box):
    heap = """static _Alignas(16) char pool[1 << 20]; static size_t used;
    int owns(void *p) { return (size_t)((char *)p - pool) < used; }
    void *malloc(size_t n) { char *p = pool + used; used += n + 15 & ~15ul; return p; }
    void free(void *p) {}"""
    get = "void *get(size_t n) { return malloc(n); }"
    main = """void *get(size_t); int owns(void *); int main(int argc, char **argv) {
        char *p = memset(get(argc * 999), 0, argc * 999); printf("%d", owns(p)); }"""
    sources = {"main.c": main, "get.c": get, "heap.c": heap}
    assert compare(family_box, sources, is_at_risk=False)
    assert "calloc" not in family_box.run("nm app").stdout
