"""smartcc background on."""

import small_project
from sandbox import need, wait_until

from smartcc.background import private_tree
from smartcc.kd.registry import Registry


def outcome(box):
    wait_until(lambda: not Registry(box.home).worker())
    return box.json("smartcc background list --json")["programs"][0]["state"]


def test_a_project_is_tuned_in_a_copy_and_renewed_once_its_profile_has_aged(box):
    need("cmake")
    box.environment["SMARTCC_BACKGROUND_BUSY"] = "100%"  # other tests run beside these
    runs = box.base / "runs"
    test = f'add_test(writes sh -c "echo >> {runs}; touch {box.folder}/made")\n'
    small_project.with_cmake(box, test)
    before = box.files()
    if not private_tree.is_possible():
        assert "namespace" in box.refusal("smartcc background on")
        return
    assert "ctest" in box.run("smartcc background on").stdout
    assert outcome(box) == "done: 1 of 2 outputs are tuned; the speed was not measured"
    assert box.files() == before
    first = runs.read_text()
    assert small_project.applied(box, "cmake --build build")["sum.c"] == "tuned"
    box.write("step.c", f"/* a comment */ {small_project.STEP}")
    box.run("cmake --build build")
    outcome(box)
    assert runs.read_text() == first
    assert "needs no renewing yet" in box.run("smartcc status").stdout
    box.write("step.c", small_project.STEP.replace("return", "while (i > 9999) i /= 2; return"))
    box.run("cmake --build build")
    assert outcome(box).startswith("done")
    assert len(runs.read_text()) > len(first)
    assert not box.json("smartcc status --json")["programs"][0]["stale"]
    box.run("smartcc background off")
    assert box.json("smartcc background list --json")["programs"] == []
    assert "made" not in box.files()
