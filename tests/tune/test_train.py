from dataclasses import replace

import pytest
import slow_program
from sandbox import need

from smartcc.errors import SmartccError
from smartcc.store import programs, starter
from smartcc.store.programs import Measurement
from smartcc.toolchain import knobs
from smartcc.tune.corpus import manifest, vetting

MANIFEST = '[[program]]\nname = "spin"\nsources = ["main.c", "work.c"]\ninputs = [[], ["{out}"]]\n'


@pytest.fixture
def small(box):
    slow_program.write(box)
    box.write("corpus.toml", MANIFEST)
    return box


def test_train_adds_a_corpus_to_the_users_kd_and_does_not_measure_it_twice(small):
    before = small.files()
    (row,) = small.json("smartcc train --json --trials 2 .")["programs"]
    assert row == {"program": "spin", "family": "gcc", "trials": 2}
    assert small.files() == before
    assert small.json("smartcc kd info --json")["user"]["gcc"] == {"programs": 1, "measurements": 2}
    explained = small.json("smartcc explain --json -- -O2 -c work.c")
    assert explained["neighbours"][0] == "spin"
    assert "measuring" not in small.run("smartcc train --trials 2 corpus.toml").stderr
    assert small.json("smartcc kd forget --json spin") == {"forgotten": "spin"}
    assert "spin" not in small.json("smartcc explain --json -- -O2 -c work.c")["neighbours"]


def test_a_recipe_that_is_wrong_on_the_second_input_is_not_vetted(small):
    small.write(
        "main.c",
        slow_program.MAIN.replace("unsigned seed = 5;", "unsigned seed = argc;"),
    )
    small.write("work.c", slow_program.WORK % "if (seed == 2) seed++;")
    small.run("smartcc train --trials 5 --output ../kd .")
    (program,) = programs.read_texts(small.base / "kd", "gcc")
    assert {each.outcome for each in program.measurements if "level=3" in each.recipe} == {
        "wrong_output"
    }
    assert starter.read_vetting(small.base / "kd", "gcc").recipes == ["level=2"]


def test_a_recipe_that_is_wrong_on_a_random_program_is_not_vetted(small):
    need("csmith")
    spoil = 'case "$*" in *-funroll-loops*p.c*) set -- -Dprintf=puts "$@";; esac; exec gcc -w "$@"'
    small.script("marking-cc", spoil)
    small.run("smartcc train --trials 2 --output ../kd --csmith 1 .")
    found = starter.read_vetting(small.base / "kd", "gcc")
    assert found.right_on_corpus == ["level=3", "level=3 unroll=on"]
    assert (found.recipes, found.csmith_programs) == (["level=3"], 1)


def test_no_trial_pads_branches(small):
    small.run("smartcc train --jobs 1 --trials 8 --output ../kd .")
    (program,) = programs.read_texts(small.base / "kd", "gcc")
    tried = [each.recipe for each in program.measurements]
    assert "fast_paths=on level=3 lto=on pgo=on" in tried
    assert not [recipe for recipe in tried if knobs.PADDING in recipe]


def test_a_recipe_is_vetted_if_some_program_tried_it_and_none_went_wrong(tmp_path):
    def vetted(name, recipe, outcome):
        measured = [Measurement(recipe, outcome, "paired", [(1.0, 0.9)])]
        programs.write_text(tmp_path, replace(known, name=name, measurements=measured))
        vetting.write_starter(tmp_path, "gcc", None, 0, 1, print)
        return starter.read_vetting(tmp_path, "gcc").recipes

    known = programs.read_texts(starter.FOLDER, "gcc")[0]
    assert vetted("first", "level=3", "ok") == ["level=3"]
    assert vetted("second", "level=2", "ok") == ["level=3", "level=2"]
    assert vetted("third", "level=3", "wrong_output") == ["level=2"]


def test_a_manifest_as_windows_saves_it_reads_the_same(small):
    clean = manifest.load(small.folder)
    (small.folder / "corpus.toml").write_text(MANIFEST, encoding="utf-8-sig", newline="\r\n")
    assert manifest.load(small.folder) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[[program]]", "[[program]", "toml:1: "),
        ("[[program]]", "[program]", r"no \[\[program\]\]"),
        ("sources", "Sources", "'Sources'"),
        ('"spin"', '"../spin"', "needs a name"),
        ('"work.c"', '"gone.c"', "gone.c"),
        ('["{out}"]', "[5]", "inputs of spin"),
        ("[[program]]", MANIFEST + "[[program]]", "same name"),
        ("[[], ", "[" * 5000, "nests too deeply"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_manifest_names_the_cause(small, old, new, cause):
    small.write("corpus.toml", MANIFEST.replace(old, new))
    with pytest.raises(SmartccError, match=cause):
        manifest.load(small.folder)


def test_a_missing_corpus_is_one_sentence(box):
    assert "No such file" in box.refusal("smartcc train nowhere")
