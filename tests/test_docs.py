"""The examples in the README and the docs."""

import re
import shlex

import pytest
import slow_program
from sandbox import ROOT, SMARTCC

from smartcc.cli import parser
from smartcc.launch import VERBS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_example_of_a_verb_is_one_that_smartcc_takes():
    texts = (text for page in PAGES for text in blocks(page, "sh"))
    lines = "".join(texts).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("smartcc ")]
    assert len(commands) > 15
    for _, verb, *words in commands:
        assert verb in VERBS
        parser.build()[0].parse_args([verb, *words])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.lengthy
def test_the_examples_run_from_a_first_build_to_a_committed_lock(box):
    slow_program.write(box)
    box.write("main.c", slow_program.MAIN.replace("argc > 1", "0"))
    brief = '[ "$1" != tune ] || { shift; set -- tune --trials 1 "$@"; }'
    box.script("smartcc", f'{brief}; exec {SMARTCC} "$@"')
    box.run("git init")
    _, first_use = blocks("README.md", "sh")
    for text in (first_use, *blocks("docs/teams.md", "sh")):
        box.run(["sh", "-ec", text.replace("smartcc make\n", "smartcc make -B\n")])
    assert "A  smartcc.lock" in box.run("git status --short").stdout
    assert {"tuned", "lock"} <= {line["origin"] for line in box.log()}

    box.write("smartcc.toml", *blocks("docs/settings.md", "toml"))
    assert "*.pb.cc" in box.run("smartcc config").stdout
    box.run(["sh", "-ec", *blocks("docs/settings.md", "sh")])
    assert slow_program.origins(box) == ["off", "off"]


def test_the_walk_runs_from_a_first_build_to_shipping(family_box):
    """On a program with Lua's targets, and its Makefile's way of calling itself."""
    box = family_box
    slow_program.write(box)
    box.write("main.c", slow_program.MAIN.replace("argc > 1", "0"))
    rules = "linux:\n\t$(MAKE) lua\nclean:\n\trm -f lua *.o\nlua: main.o work.o\n\t$(CC) -o $@ $^\n"
    box.write("Makefile", f"CC = false\nCFLAGS = -O2 $(MYCFLAGS)\n{rules}")
    brief = '[ "$1" != tune ] || { shift; set -- tune --trials 1 "$@"; }'
    box.script("smartcc", f'{brief}; exec {SMARTCC} "$@"')
    box.run("git init")
    tune, lock, flags, _, job = blocks("docs/shipping.md", "sh")
    assert "not in the file on disk" not in box.run(["sh", "-ec", tune]).stdout
    box.run(["sh", "-ec", lock])
    assert box.last() == "lock"
    assert "-fprofile-use" in box.run(["sh", "-ec", flags]).stdout.partition("rm -f")[2]

    path = box.folder / "smartcc.lock"
    path.write_text(before := path.read_text().replace('recipe = "', 'recipe = "align_loops=32 '))
    box.write("rounds.h", (box.folder / "rounds.h").read_text() + "\n")
    box.environment["SMARTCC_HOME"] = str(box.base / "runner")
    box.run(["sh", "-ec", job])
    assert before != path.read_text()
    assert "align_loops=32" in path.read_text()
    assert box.json("smartcc lock --check --json")["state"] == "current"
