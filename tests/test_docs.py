"""The examples in the README and the docs."""

import re
import shutil
import sys

import pytest
import slow_program
from sandbox import ROOT, SMARTCC, need

from smartcc.tune.background import private_tree

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
TUNING_PAGES = ("build", "build-systems", "projects", "tuning")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def with_brief_searches(box):
    brief = '[ "$1" != tune ] || { shift; set -- tune --trials 1 "$@"; }'
    box.script("smartcc", f'{brief}; exec {SMARTCC} "$@"')
    box.run("git init")


def with_an_app(box):
    slow_program.write(box)
    box.write("main.c", slow_program.MAIN.replace("argc > 1", "0"))
    box.write("Makefile", slow_program.MAKEFILE + "check: app\n\t./app\n")
    with_brief_searches(box)


def run(box, script, **variables):
    return box.run(["sh", "-ec", script], **variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_a_test_below_runs_each_page_that_has_commands():
    named = {page.stem for page in PAGES if blocks(page, "sh")}
    assert named == {"README", "results", "settings", "shipping", "teams", *TUNING_PAGES}


@pytest.mark.parametrize("name", TUNING_PAGES)
def test_a_pages_examples_run(box, name):
    with_an_app(box)
    for text in blocks(f"docs/{name}.md", "sh"):
        if not private_tree.is_possible():
            text = re.sub(r"smartcc background (on|off).*\n", "", text)
        run(box, text)
    assert ("tuned" in {line["origin"] for line in box.log()}) == (name != "build-systems")


def test_the_commands_that_set_up_a_build_system_run(box):
    need("autoconf", "cmake")
    with_an_app(box)
    box.write("Makefile.in", "CC = @CC@\n" + slow_program.MAKEFILE)
    box.write("configure.ac", "AC_INIT(app, 1)\nAC_PROG_CC\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n")
    box.write("CMakeLists.txt", "project(app C)\nadd_executable(app main.c work.c)\n")
    box.run("autoconf")
    page = (ROOT / "docs/build-systems.md").read_text().replace("PREFIX", str(ROOT))
    rows = dict(re.findall(r"(?m)^\| (\w+) \| (.*)", page))
    for name, build in {"make": "", "autotools": "make", "CMake": "cmake --build build"}.items():
        for command in re.findall(r"`(\S+ .*?)`", rows.pop(name)):
            box.log_file.unlink(missing_ok=True)
            run(box, f"rm -f app *.o; {command}; {build}")
            assert any(str(line["source"]).endswith("work.c") for line in box.log())


def test_the_readmes_lines_tune_a_project(box):
    with_an_app(box)
    _, own, set_up = blocks("README.md", "sh")
    assert [line.split()[1] for line in set_up.splitlines()] == ["demo", "test"]
    assert "The tuned build is ready: app" in run(box, own).stdout


def test_the_demo_tunes_a_library_from_its_tests(box):
    said = box.run(["sh", ROOT / "share/demo/demo.sh"]).stdout
    assert "libwords.so: tuned" in said
    assert "scan.c: tuned recipe" in said


def test_the_examples_of_settings_and_exports_run(box):
    with_an_app(box)
    run(box, *blocks("docs/teams.md", "sh"))
    box.write("smartcc.toml", *blocks("docs/settings.md", "toml"))
    assert "*.pb.cc" in box.run("smartcc config").stdout
    run(box, *blocks("docs/settings.md", "sh"))
    assert slow_program.origins(box) == ["off", "off"]


def test_the_walk_runs_from_a_first_build_to_a_release(family_box):
    box = family_box
    shutil.copytree(ROOT / "share/demo", box.folder, dirs_exist_ok=True)
    box.write("Makefile", (box.folder / "Makefile").read_text().replace("words 20", "words 1"))
    with_brief_searches(box)
    allow, tune, lock, flags, job = blocks("docs/shipping.md", "sh")
    run(box, allow)
    assert "Next: smartcc lock" in run(box, tune).stdout
    assert box.json("smartcc explain --json scan.c")["hot_function_by"] == "profile"
    run(box, lock)
    assert box.last() == "lock"
    built = run(box, flags).stdout.partition("rm -f")[2]
    assert "-fprofile-use" in built
    assert "-Bsymbolic-functions" in built

    before = (box.folder / "smartcc.lock").read_text()
    scan = (box.folder / "scan.c").read_text()
    box.write("scan.c", scan.replace("    do char", "    if (!text->at) return 0;\n    do char"))
    box.environment["SMARTCC_HOME"] = str(box.base / "runner")
    run(box, job)
    assert (box.folder / "smartcc.lock").read_text() != before
    assert box.json("smartcc lock --check --json")["state"] == "current"


def test_the_ci_recipe_builds_from_a_lock_with_a_light_install(box, pip_environment):
    need("dpkg-buildflags")
    with_an_app(box)
    run(box, "make CC=smartcc; smartcc tune -- ./app; smartcc lock")
    hardened = (
        'CFLAGS="$(dpkg-buildflags --get CFLAGS)" CPPFLAGS="$(dpkg-buildflags --get CPPFLAGS)"'
    )
    run(box, f"rm app *.o; SMARTCC_MODE=frozen make CC=smartcc {hardened}")
    assert box.last() == "lock"

    unwanted = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, box.base / "source", ignore=unwanted, symlinks=True)
    box.run([sys.executable, "-m", "venv", "--without-pip", bare := box.base / "bare"])
    box.script("python3", f'shift 2; exec {sys.executable} -m pip --python {bare}/bin/python "$@"')
    variables = pip_environment | {"SMARTCC_SOURCE": str(source), "SMARTCC_HOME": None}
    variables["XDG_CACHE_HOME"] = str(box.base / "cache")
    steps = [each for each in blocks("docs/shipping.md", "console") if "pip install" in each]
    box.log_file.unlink()
    run(box, "\n".join(["rm app *.o", *steps]), **variables)
    assert {line["origin"] for line in box.log()} == {"lock"}
    assert sum(each.stat().st_size for each in box.folder.glob(".smartcc/**/*")) < 20e6
