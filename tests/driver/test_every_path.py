"""Each command does as the real compiler does, on every path that a unit can take."""

import re
import shutil

import pytest
from differential import FILES, observe
from invocations import CASES
from sandbox import CLANGS, GCC, Sandbox, installed, need

from smartcc.toolchain import digests

NEST = """
void product(int n, double *__restrict c, const double *a, const double *b) {
    int i, j, k;
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            for (k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
"""
WITH_NESTS = FILES | {name: FILES[name] + NEST for name in ("w.c", "w.txt", "a.c", "x.cpp")}
# The origin that each path has in the log.
PATHS = {
    "stock": "stock",
    "predicted": "predicted",
    "rewritten": "predicted",
    "tuned": "tuned",
    "recognised": "recognised",
    "locked": "lock",
    "cached": "tuned",
}
TEST = "for round in $(seq 40); do ./whole; done && ./prog && ./shapes"
TUNED_BUILD = """
smartcc -O2 -c w.c a.c m.c && smartcc w.o -o whole && smartcc m.o a.o -o prog
smartc++ -O2 -c x.cpp && smartc++ x.o -o shapes
"""


@pytest.fixture(scope="module")
def tuned_boxes():
    return {}


@pytest.fixture(scope="module")
def expectations():
    """What the real compiler does is the same for each path."""
    return {}


@pytest.fixture
def tuned(tuned_boxes, tmp_path_factory):
    """Gives a compiler's sandbox, with its own copy of the state in which the files are tuned."""

    def with_compiler(toolchain):
        if toolchain not in tuned_boxes:
            box = Sandbox(tmp_path_factory.mktemp("paths"), installed(toolchain))
            box.predict()
            for name, text in FILES.items():
                box.write(name, text)
            box.run(["sh", "-ec", TUNED_BUILD])
            box.run(["smartcc", "tune", "--trials=1", "--test", TEST])
            box.run("smartcc lock", cwd="..")
            (box.base / "smartcc.lock").rename(box.base / "unused.lock")
            shutil.copytree(box.home.folder, box.base / "tuned")
            tuned_boxes[toolchain] = box, dict(box.environment)
        box, environment = tuned_boxes[toolchain]
        box.environment, box.folder = dict(environment), box.base / "work"
        (box.base / "smartcc.lock").unlink(missing_ok=True)
        shutil.rmtree(box.home.folder)
        shutil.copytree(box.base / "tuned", box.home.folder)
        return box

    return with_compiler


def take(path, box):
    if path == "recognised":
        for name, text in FILES.items():
            box.write(name, text)
        # With the very same command too, a copy would keep the tuned result.
        box.environment["CPATH"] = "elsewhere"
        box.folder = box.base / "other"
        box.folder.mkdir(exist_ok=True)
    elif path not in ("tuned", "cached"):
        shutil.rmtree(box.home.folder)
        if path == "predicted":
            box.predict_something()
        else:
            box.predict()
    if path == "locked":
        shutil.copy(box.base / "unused.lock", box.base / "smartcc.lock")


def got_the_path(path, line):
    is_rewritten = any(word.endswith((".i", ".ii")) and "/" in word for word in line["commands"][0])
    return line["origin"] == PATHS[path] and (is_rewritten or path != "rewritten")


def comparable(seen, words):
    """ccache reorders a depfile's targets on a hit, and gcc's bytecode records all its options."""
    if "-MQ" in words:
        return seen | {"w.d": sorted(seen["w.d"][1].replace(b":", b" :").split())}
    return seen | {"smartcc's paths in w.o": None} if "-flto" in words else seen


@pytest.mark.parametrize("wrapper", ["", "ccache"])
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("toolchain", [GCC, CLANGS[-1]], ids=lambda each: each.c)
def test_every_command(tuned, expectations, request, toolchain, path, wrapper):
    """Each path gets every command, from one of the compilers, with or without ccache.

    The four take turns from path to path. With --every-compiler, each gets all the commands.
    """
    need("ccache")
    take(path, box := tuned(toolchain))
    box.environment |= {
        "SMARTCC_CC": f"{wrapper} {toolchain.c}".strip(),
        "SMARTCC_CXX": f"{wrapper} {toolchain.cxx}".strip(),
        "CCACHE_DIR": str(box.base / "ccache"),
        "CCACHE_TEMPDIR": str(box.base / "ccache"),
    }
    files = WITH_NESTS if path == "rewritten" else FILES
    first = ((toolchain == GCC) + 2 * bool(wrapper) + list(PATHS).index(path)) % 4
    cases = CASES if request.config.getoption("--every-compiler") else CASES[first::4]
    treated, taken, wrong, origins = 0, 0, {}, {}
    for arguments, usual in cases:
        if wrapper and "@self.rsp" in arguments:
            continue  # ccache itself never ends on a response file that names itself
        if wrapper and toolchain == GCC and "link.o" in arguments:
            continue  # ccache itself keeps a symbolic link on a miss, and replaces it on a hit
        is_cxx, words = arguments.startswith("++ "), arguments.removeprefix("++ ")
        real = box.environment["SMARTCC_CXX" if is_cxx else "SMARTCC_CC"]
        if (key := (real, words, files is FILES)) not in expectations:
            expectations[key] = observe(box, real, words, FILES["m.c"], files)
        for _ in range(2 if path == "cached" else 1):
            box.log_file.unlink(missing_ok=True)
            seen = observe(box, "smartc++" if is_cxx else "smartcc", words, FILES["m.c"], files)
        if (seen := comparable(seen, words)) != (expected := comparable(expectations[key], words)):
            differing = (name for name in seen | expected if seen.get(name) != expected.get(name))
            wrong[arguments] = {name: (seen.get(name), expected.get(name)) for name in differing}
        elif path == "predicted" and box.last() != usual:
            wrong[arguments] = box.last()
        elif box.last() == "fallback":
            wrong[arguments] = box.log()[-1]["error"]
        origins[arguments] = box.last()
        treated += usual == "predicted"
        taken += usual == "predicted" and got_the_path(path, box.log()[-1])
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert taken > treated / 2, origins


@pytest.mark.parametrize("output", ["w.o", "inc/w.c.o", "../work/w.o", "{folder}/w.o"])
def test_gcc_reads_its_profile_when_it_splits_debug_information(tuned, output):
    box = tuned(GCC)
    observe(box, "smartcc", f"-O2 -c w.c -g -gsplit-dwarf -o {output.format(folder=box.folder)}")
    command = box.log()[-1]["commands"][0]
    assert "-gsplit-dwarf" in command
    asking = [word.replace("-Wno-missing-profile", "-Wmissing-profile") for word in command]
    warned = box.run(asking).stderr
    assert not re.search("data file not found|main. not found", warned), warned
    elsewhere = [f"{word}/none" if word.startswith("-fprofile-use") else word for word in asking]
    assert "data file not found" in box.run(elsewhere).stderr


def test_a_rewritten_unit_has_the_same_bytes_in_any_checkout(each_box):
    box = each_box
    box.predict("level=3")
    source = """template <class T> __attribute__((noinline)) T twice(T n) { return 2 * n; }
    int sum(int n) { int s = 0; while (n--) s += twice(s ^ n); return s; }"""
    for folder in ("first", "second/checkout"):
        for path in (box.write(f"{folder}/a.cc", source), box.write(f"{folder}/b.c", NEST)):
            box.run(f"smartcc -O2 -g -ffile-prefix-map={path.parent}=. -c {path}", cwd=folder)
            assert got_the_path("rewritten", box.log()[-1]), box.log()[-1]
    files = box.files()
    for name in ("a.o", "b.o"):
        assert files[f"first/{name}"] == files[f"second/checkout/{name}"]
        assert bytes(box.base) not in files[f"first/{name}"]


def test_a_recipe_does_not_write_into_the_file_that_ccache_has_linked(family_box):
    need("ccache")
    box = family_box
    box.predict()
    box.environment |= {"CCACHE_DIR": str(box.base / "ccache"), "CCACHE_HARDLINK": "1"}
    box.write("k.c", NEST)
    box.run(f"{box.cc.c} -O2 -c k.c -o stock.o")
    for _ in range(3):
        box.run("smartcc -O2 -c k.c", SMARTCC_CC=f"ccache {box.cc.c}")
        assert "product_long_loops" in box.run("nm k.o").stdout
    box.run(f"ccache {box.cc.c} -O2 -c k.c")
    assert digests.of_code(box.folder / "k.o") == digests.of_code(box.folder / "stock.o")
