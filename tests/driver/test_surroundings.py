"""The driver among pipes, signals, closed streams, shims and other targets."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from sandbox import LOOP, ROOT, need, wait_until

from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.store.file_store import FileStore, Memo, stamp
from smartcc.store.shims import Shims
from smartcc.toolchain import reasons
from smartcc.toolchain.command import Command

SEVEN = "#define N 7\n"
RETURNS_N = "#ifndef N\n#define N 1\n#endif\nint main(void) { return N; }\n"


def bash(box, line, **options):
    return box.run(["timeout", "120", "bash", "-c", line], check=False, **options)


@pytest.mark.parametrize(
    "line",
    [
        "cat n.h | smartcc -O2 -include /dev/stdin a.c",
        "smartcc -O2 -imacros <(cat n.h) a.c",
        "ln -s /dev/stdin s.h; smartcc -O2 --include=s.h a.c < n.h",
        "mkfifo f.c; cat n.h a.c > f.c & smartcc -O2 f.c",
        "mkdir d; mkfifo d/f.h; cat n.h > d/f.h & smartcc -O2 -Id -includef.h a.c",
        "smartcc -O2 -DN=7 a.c -Wl,--version-script=<(echo '{ local: *; };')",
        "echo -DN=7 > r; smartcc -O2 @/dev/stdin a.c < r",
    ],
)
def test_a_stream_is_read_by_the_users_command_alone(box, line):
    box.write("n.h", SEVEN)
    box.write("a.c", RETURNS_N)
    assert bash(box, f"{line} && ./a.out").returncode == 7
    assert box.last() in (reasons.STDIN, reasons.RESPONSE_FILE)


def test_a_source_that_includes_standard_input_gets_it(family_box):
    family_box.write("a.c", '#include "/dev/stdin"\n' + RETURNS_N)
    line = "smartcc -O2 -c a.c && smartcc a.o && ./a.out"
    assert bash(family_box, line, stdin=SEVEN).returncode == 7
    assert family_box.json("smartcc explain --json -- -O2 -c a.c")["origin"] == "stock"


def test_a_pipe_is_written_once(box):
    box.write("a.c", LOOP)
    box.predict("level=3")
    done = bash(box, "mkfifo p; cat p & smartcc -O2 -MMD -MF p -c a.c; wait")
    assert (done.stdout, box.last()) == ("a.o: a.c\n", reasons.SIDE_FILES)
    assert Command(["-c", "a.c", "-o", "p"]).unrecorded_reason(str(box.folder)) == reasons.NO_OBJECT


@pytest.mark.parametrize(
    ("option", "is_understood"),
    [
        ("-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3", True),
        ("-Wp,-MD,a.d,-MT,t,-MP", True),
        ("-Wp,-MD,a.d,-DN=7", False),
        ("-Wp,-DN,-MD,a.d", False),
        ("-Wp,-DN,-include,n.h", False),
        ("-Wp,-MD,", False),
    ],
)
def test_a_preprocessor_list_of_mixed_options_stays_stock(option, is_understood):
    reason = Command(["-O2", "-c", "a.c", option]).stock_reason()
    assert reason == (None if is_understood else reasons.UNSUPPORTED_COMMAND)


def test_a_depfile_asked_for_in_a_list_is_stocks(family_box):
    family_box.write("o/a.c", LOOP)
    family_box.predict_something()
    line = "-O2 -Wp,-MMD,k.d,-MT,t -c o/a.c -o o/x.o; grep -r --include=*.d . ; rm -f *.d o/*.d"
    expected = bash(family_box, f"{family_box.cc.c} {line}").stdout
    assert "o/a.c" in expected
    assert bash(family_box, f"smartcc {line}").stdout == expected
    assert family_box.last() == "predicted"


# The signal comes at the given call of a function, just before it or just after it.
SIGNALLED = """
import os, signal, sys
from smartcc.launch import main
name, count, when = sys.argv[1:]
real, calls, parent = getattr(os, name), [], os.getpid()
class Dropping:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
def spy(*arguments):
    calls.append(1)
    is_due = len(calls) == int(count)
    if is_due and when == "in a finaliser":
        Dropping()
    if is_due and when == "before":
        signal.raise_signal(signal.SIGTERM)
    result = real(*arguments)
    if is_due and when == "after" and os.getpid() == parent:
        signal.raise_signal(signal.SIGTERM)
    return result
setattr(os, name, spy)
main(["smartcc", "-O2", "-c", "a.c"])
"""


@pytest.mark.parametrize(
    "moment",
    [
        ("fork", 2, "after"),
        ("waitid", 2, "after"),
        ("waitpid", 2, "after"),
        ("replace", 1, "before"),
        ("replace", 1, "in a finaliser"),
        ("rmdir", 1, "before"),
        ("_exit", 1, "before"),
    ],
    ids=str,
)
def test_a_signal_at_any_moment_ends_the_call(box, moment):
    box.write("a.c", LOOP)
    box.predict("level=3")
    done = box.run([sys.executable, "-c", SIGNALLED, *moment], check=False, PYTHONPATH=str(ROOT))
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, "")
    assert not list(box.scratch.glob("smartcc-*"))
    assert ("a.o" in box.files()) <= (moment[0] in ("waitid", "waitpid", "rmdir", "_exit"))


def test_a_second_signal_reaches_a_compiler_that_outlives_the_first(box):
    box.write("a.c", LOOP)
    box.script("deaf", "trap 'touch heard' INT; touch up; while :; do sleep 0.05; done")
    options = box.popen_options(SMARTCC_CC="deaf")
    with subprocess.Popen(["smartcc", "-O2", "-c", "a.c"], **options) as child:
        for sign, ending in (("up", signal.SIGINT), ("heard", signal.SIGTERM)):
            wait_until((box.folder / sign).exists)
            child.send_signal(ending)
        assert child.wait(120) == -signal.SIGINT


@pytest.mark.parametrize("before", ["exec <&- >&- 2>&-", "exec 2>&-", "trap '' CHLD"])
def test_what_the_caller_closed_or_ignores_does_not_change_the_object(box, before):
    box.write("a.c", LOOP + "static int unused;\n")
    box.predict("level=3")
    done = bash(box, f"{before}; exec smartcc -O2 -Wall -c a.c")
    assert (done.returncode, done.stdout, box.last()) == (0, "", "predicted")


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("smartcc version >&-", 0, ""),
        ("smartcc config nonsense 2>&-", 1, ""),
        ("smartcc config nonsense 2>/dev/full", 1, ""),
        ("smartcc version >/dev/full", 1, "standard output: No space left"),
        ("smartcc config --help >/dev/full", 1, "standard output: No space left"),
        ("smartcc config cc $'caf\\xe9'", 1, "is not UTF-8"),
    ],
)
def test_a_verb_in_odd_surroundings_says_one_sentence_at_most(box, line, status, said):
    done = bash(box, line)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", bool(said))
    assert said in done.stderr


def test_a_name_in_any_encoding_is_compiled_logged_and_printed(box):
    box.write(name := os.fsdecode(b"caf\xe9 \xc3\xa9.c"), LOOP)
    box.write("smartcc.toml", 'stock = ["x*"]')
    box.predict("level=3")
    box.run(["smartcc", "-O2", "-MD", "-c", name])
    assert (box.last(), box.log()[-1]["source"]) == ("predicted", name)
    bash(box, "smartcc explain -- -O2 -c *.c > out", PYTHONIOENCODING="ascii")
    assert box.files()["out"].startswith(b"caf\xe9 \\xe9.c: predicted")


@pytest.fixture
def tools(box):
    with closing(Scratch(box.environment)) as scratch:
        yield Tools(Memo(box.home), scratch)


@pytest.fixture(params=["script", "program"])
def shim(request, box):
    """Its path, and a way to lead it elsewhere."""
    need("clang")
    real = box.base / "real"
    if request.param == "script":
        box.script("shim", f'exec {real} "$@"')
    else:
        body = f'execv(v[0] = realpath("{real}", 0), v);'
        box.write("s.c", f"int main(int c, char **v) {{ {body} }}")
        box.run(f"gcc -include unistd.h -include stdlib.h s.c -o {box.bin}/shim")

    def lead_to(name):
        real.unlink(missing_ok=True)
        real.symlink_to(shutil.which(name))

    return str(box.bin / "shim"), lead_to


def test_another_compiler_behind_a_shim_is_another_compiler(tools, shim):
    path, lead_to = shim
    seen = []
    for name in ("gcc", "clang", "gcc"):
        lead_to(name)
        compiler = tools.identify(path, path)
        assert compiler.family == name
        assert compiler.identity == f"{path} c {Shims(tools.memo).stamp(path)}"
        seen.append(compiler.identity)
        shutil.rmtree(tools.memo.folder_for(()).rpartition("/files/")[0])
    assert seen[0] == seen[2] == f"{path} c {stamp(path)}" != seen[1]


def test_results_from_before_marks_belong_to_the_compiler_of_that_time(box, tools, shim):
    path, lead_to = shim
    plain = f"{path} c {stamp(path)}"
    facts = "gcc", box.run("gcc -dumpfullversion").stdout.strip(), True
    FileStore(box.home, "memo-0.1.0").put(("compiler facts", plain, "shim"), facts)
    lead_to("clang")
    assert tools.identify(path, path).identity != plain
    lead_to("gcc")
    assert tools.identify(path, path).identity == plain


def test_a_compiler_that_is_no_shim_is_asked_once(box, tools, cc):
    tools.identify(cc.c, shutil.which(cc.c))
    tools.scratch.close()
    tools.scratch.environment = {"TMPDIR": "/proc/nowhere"}  # nothing can run
    assert tools.identify(cc.c, shutil.which(cc.c)).family == cc.family


def for_target(tools, name, words):
    if os.uname().machine != "x86_64":
        pytest.skip("these targets are told apart from x86-64")
    return tools.identify(name, shutil.which(name), Command([*words.split(), "-O2", "-c", "a.c"]))


def test_rounding_is_that_of_the_target(tools):
    expected = {"": True, "-m32": False, "-m32 -msse2 -mfpmath=sse": True, "-mno-sse": False}
    found = {words: for_target(tools, "gcc", words) for words in expected}
    assert {words: each.rounds_exactly for words, each in found.items()} == expected
    assert len({each.identity for each in found.values()}) == 1


@pytest.mark.parametrize(
    ("words", "has_native"),
    [
        ("--target=riscv64-linux-gnu", False),
        ("-target riscv64-linux-gnu", False),
        ("-m32", True),
        ("-mthumb", True),  # clang warns that this is unused
    ],
)
def test_settings_are_probed_for_the_target(tools, clang, words, has_native):
    settings = {"native": "on", "unroll": "off"}
    assert tools.accepted_settings(for_target(tools, clang.c, ""), settings) == settings
    accepted = tools.accepted_settings(for_target(tools, clang.c, words), settings)
    assert accepted == (settings if has_native else {"unroll": "off"})
