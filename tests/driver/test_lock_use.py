"""A lock is used, or the user knows: strict mode, ``lock --check``, and shipping the profiles."""

import json
import re
import shutil
import sys
import tarfile

import pytest
from sandbox import GCC, ROOT, Sandbox, need

WORK = "unsigned step(unsigned s, unsigned i) { return i % 7 ? s * 3 + i : s ^ i; }\n"
MAIN = """
#include <stdio.h>
unsigned step(unsigned, unsigned);
int main(void) {
    unsigned s = 1;
    for (unsigned i = 0; i < 2000000; i++) s = step(s, i);
    printf("%u\\n", s);
}
"""
MAKEFILE = "CFLAGS = -O2\napp: main.o work.o\n\t$(CC) $^ -o $@\ncheck: app\n\t./app\n"
EMPTY = "int main(void) { return 0; }\n"
MAKE = "make -B CC=smartcc"
COMMIT = "git -c user.name=u -c user.email=u@example.org commit -qm lock"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A project that is tuned, locked and committed, though git ignores files of counts."""
    need("git")
    box = Sandbox(tmp_path_factory.mktemp("locked"), GCC)
    texts = {"work.c": WORK, "main.c": MAIN, "Makefile": MAKEFILE}
    for name, text in (texts | {".gitignore": "*.o\napp\n*.gcda\n*.json\n"}).items():
        box.write(name, text)
    for command in (MAKE, "smartcc tune --jobs 1 --trials 1", "smartcc lock", "git init"):
        box.run(command)
    box.run(["git", "add", ".gitignore", *texts, "smartcc.lock", "smartcc.profiles"])
    box.run(COMMIT)
    return box.folder


@pytest.fixture
def clone(box, repository):
    box.run(["git", "clone", repository, "."])
    box.environment["SMARTCC_MODE"] = "strict"
    return box


def failure(box, command, output, **options):
    done = box.run(command, check=False, **options)
    assert done.returncode
    assert not (box.folder / output).exists()
    assert "the mode is strict" in done.stderr
    return done.stderr


def test_strict_fails_a_unit_that_gets_less_than_the_lock_holds(clone):
    box, compile_ = clone, "smartcc -O2 -c work.c"
    assert box.run(MAKE).stderr == ""
    assert [line["origin"] for line in box.log()] == ["lock"] * 3
    assert "not_optimized" in failure(box, "smartcc -c work.c", "work.o")
    assert box.last() == "strict"
    assert "would fail" in box.run("smartcc explain -- -c work.c").stderr
    box.run("smartcc -c work.c -o test_work.o")
    box.write("new.c", EMPTY)
    box.run("smartcc -O2 new.c -o new")
    assert box.last() == "not_locked"

    box.write("work.c", WORK + "/* a comment */\n")
    box.run(f"{compile_} -g -fstack-protector-strong")
    box.write("work.c", WORK.replace("{", "{ while (s > 99) s /= i | 2;"))
    assert "lose part of its profile" in failure(box, compile_, "work.o")
    box.write("work.c", WORK)
    assert "without lto=on pgo=on" in failure(box, f"{compile_} -fstack-usage", "work.o")

    for counts in box.folder.glob("smartcc.profiles/*/*.gcda"):
        counts.write_bytes(counts.read_bytes()[:-8] + b"damaged!")
    assert "is damaged" in failure(box, compile_, "work.o")
    assert "is damaged" in box.refusal("smartcc lock --check")
    for counts in box.folder.glob("smartcc.profiles/*/*.gcda"):
        counts.unlink()
    assert "smartcc.gcda is missing" in failure(box, "make CC=smartcc", "work.o")
    assert "smartcc.gcda is missing" in box.refusal("smartcc lock --check")

    text = (box.folder / "smartcc.lock").read_text()
    box.write("smartcc.lock", re.sub(r"gcc [\d.]+", "gcc 4.6.3", text))
    box.run(compile_)  # it gets the portable profile
    (box.folder / "smartcc.profiles/line-counts.txt").unlink()
    assert "locked for gcc 4.6.3" in failure(box, compile_, "work.o")
    box.write("smartcc.lock", "<<<<<<< HEAD\n" + text)
    assert "merge conflict" in failure(box, compile_, "work.o")


def test_strict_fails_a_link_that_gets_less_than_the_lock_holds(clone):
    box, link = clone, "smartcc main.o work.o -o app"
    box.run("smartcc -O2 -c main.c")
    box.run("gcc -O2 -c work.c")
    assert "without LTO for work.c" in failure(box, link, "app")
    box.run("ar rc libwork.a work.o")
    assert "without LTO for work.c" in failure(box, "smartcc main.o -L. -lwork -o app", "app")
    box.run("smartcc -O2 -c work.c", SMARTCC_MODE="off")
    assert "work.o was compiled without" in failure(box, link, "app")
    box.run("smartcc -O2 -c work.c")
    assert "own_lto" in failure(box, f"{link} -fno-lto", "app")
    box.run("smartcc main.o work.o -o other")
    box.run("smartcc -O2 main.c work.c -o app")
    shutil.rmtree(box.home.path("twins"))
    assert "no_twins" in failure(box, link, "app")


def test_strict_needs_a_lock_but_fails_no_probe_or_query(box):
    box.write("smartcc.toml", 'mode = "strict"\n')
    for name in ("a.c", "conftest.c", "ztest12.c", "out/flag_check.c", "../tmp/cosx1y2.c"):
        box.write(name, EMPTY)
    for level in ("-O2", "-O0"):
        assert "no smartcc.lock" in failure(box, f"smartcc {level} -c a.c", "a.o")
    box.run("smartcc -O2 -c a.c", SMARTCC_MODE="frozen")
    assert "no smartcc.lock" in failure(box, "smartcc a.o -o app", "app")
    box.write("configure", "smartcc -O2 -c a.c && smartcc a.o -o found")
    box.write("Makefile", "all:\n\tcat a.c > b.c && smartcc b.c -o found && echo yes\n")
    for command in (
        *("smartcc --version", "smartcc -E a.c", "smartcc -x c - -o found", "sh configure", "make"),
        *("smartcc -O2 conftest.c", "smartcc -c ztest12.c", "smartcc ztest12.o"),
        *("smartcc -c out/flag_check.c", "smartcc -c ../tmp/cosx1y2.c", "smartcc cosx1y2.o"),
    ):
        assert box.run(command, stdin=EMPTY).stderr == ""
    (project := box.scratch / "project").mkdir()
    box.run("smartcc -c ../cosx1y2.c", cwd=project, SMARTCC_MODE="strict")


def test_check_fails_after_a_build_without_the_lock_until_a_good_one(clone):
    box = clone
    box.environment["SMARTCC_MODE"] = "frozen"

    def build_in_a_copy(work):
        copy = box.scratch / "sdist"
        shutil.copytree(box.folder, copy, ignore=shutil.ignore_patterns("smartcc.*", ".git"))
        (copy / "work.c").write_text(work)
        box.run(MAKE, cwd=copy)
        shutil.rmtree(copy)

    def unused():
        done = box.run("smartcc lock --check --json", check=False)
        report = json.loads(done.stdout)
        assert (done.returncode, report["state"]) in ((0, "current"), (1, "unused"))
        assert bool(done.returncode) == bool(report["unused"])
        return {each["name"]: each["cause"] for each in report["unused"]}

    build_in_a_copy(WORK.replace("7", "9"))  # another project, with the same names
    assert unused() == {}
    build_in_a_copy(WORK)
    assert unused().keys() == {"main.c", "work.c", "app"}
    assert "no usable lock" in unused()["work.c"]
    box.run(MAKE)
    assert unused() == {}
    box.run("smartcc -O2 -c work.c", SMARTCC_MODE="off")
    assert unused() == {"work.c": "the mode is off (off)"}
    box.run("smartcc -O2 -c work.c")
    box.run("gcc main.o work.o -o app")
    assert "did not see its link" in unused()["app"]


def test_status_reports_a_link_that_smartcc_did_not_see(box):
    box.predict()
    box.write("work.c", WORK)
    box.write(".libs/made", "")
    link = "-shared .libs/work.o -o .libs/libwork.so"
    box.run("smartcc -O2 -fPIC -c work.c -o .libs/work.o")
    box.write("other.c", EMPTY)
    box.run("gcc other.c -o other")
    assert "unseen_links" not in box.json("smartcc status --json")
    box.run(f"gcc {link}")
    said = box.run("smartcc status").stdout
    assert ".libs/libwork.so can get no LTO" in said
    assert "Next: configure with CC=smartcc" in said
    box.run("smartcc -O2 -c work.c")  # libtool's second object, which no link takes
    box.run(f"smartcc {link}")
    shutil.copy(box.folder / ".libs/libwork.so", box.folder)
    assert "unseen_links" not in box.json("smartcc status --json")
    (box.folder / "libwork.so").unlink()
    box.run("smartcc -O2 -fPIC -c work.c -o .libs/work.o")
    box.run(f"gcc {link}")
    unseen = box.json("smartcc status --json")["unseen_links"]
    assert unseen == [str(box.folder / ".libs/libwork.so")]


@pytest.mark.parametrize("tool", ["git", "setuptools", "automake", "cargo"])
def test_the_documented_lines_put_the_lock_into_a_source_archive(clone, tool):
    box, page = clone, (ROOT / "docs/shipping.md").read_text().partition("# Source archives")[2]
    row = next(line for line in page.splitlines() if tool in line)
    lines = "".join(f"{each}\n" for each in re.findall("`(.*?)`", row) if "smartcc." in each)
    if tool == "git":
        box.run("git archive --prefix=p-1/ -o p.tar.gz HEAD")
    elif tool == "setuptools":
        box.write("MANIFEST.in", lines)
        box.write("setup.py", "import setuptools\nsetuptools.setup(name='p', py_modules=[])\n")
        box.run([sys.executable, "setup.py", "sdist"])
    elif tool == "automake":
        need("automake")
        box.write("Makefile.am", lines)
        start = "AC_INIT(p, 1)\nAM_INIT_AUTOMAKE(foreign)\n"
        box.write("configure.ac", start + "AC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n")
        box.run(["sh", "-ec", "autoreconf -i; ./configure; make dist"])
    else:
        need("/usr/bin/cargo")
        box.write("Cargo.toml", f'[package]\nname = "p"\nversion = "1.0.0"\n{lines}')
        box.write("src/lib.rs", "")
        box.run(
            "/usr/bin/cargo package --offline --no-verify --allow-dirty", RUSTC="/usr/bin/rustc"
        )
    archive = next(p for pattern in ("*.tar.gz", "*.crate") for p in box.folder.rglob(pattern))
    with tarfile.open(archive) as opened:
        shipped = {name.partition("/")[2] for name in opened.getnames()}
    profiles = {str(p.relative_to(box.folder)) for p in box.folder.glob("smartcc.profiles/*/*")}
    assert len(profiles) == 4
    assert shipped >= {"smartcc.lock", *profiles}
