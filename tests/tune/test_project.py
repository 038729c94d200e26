"""smartcc background on."""

import shutil
import signal
import subprocess

import psutil
import pytest
import small_project
from sandbox import is_gone, need, wait_until

from smartcc.store.home import Home
from smartcc.store.registry import Registry
from smartcc.toolchain.naming import is_compiler
from smartcc.tune.background import builds, private_tree


def outcome(box):
    wait_until(lambda: not Registry(box.home).worker())
    return box.json("smartcc background list --json")["programs"][0]["state"]


def test_a_project_is_tuned_in_a_copy_and_renewed_once_its_profile_has_aged(box):
    need("cmake")
    box.environment["SMARTCC_BACKGROUND_BUSY"] = "100%"  # other tests run beside these
    runs = box.base / "runs"
    test = f'add_test(writes sh -c "echo >> {runs}; touch {box.folder}/made")\n'
    # The state is in its usual place, inside the home folder.
    (user := box.base / "user").mkdir()
    (settings := user / ".apprc").write_text("mine")
    box.environment["SMARTCC_HOME"] = None
    box.home = Home(str(user / ".cache/smartcc"), str(user / ".config/smartcc"))
    saving = f"echo new > $HOME/.apprc && echo >> {box.base}/saved; echo new > {settings}; true"
    test += f'add_test(saves sh -c "{saving}")\n'
    small_project.with_cmake(box, test)
    before = box.files()
    if not private_tree.is_possible():
        assert "namespace" in box.refusal("smartcc background on")
        return
    assert "ctest" in box.run("smartcc background on").stdout
    assert outcome(box) == "done: 1 of 2 outputs are tuned; the speed was not measured"
    assert box.files() == before
    first = runs.read_text()
    assert (settings.read_text(), (box.base / "saved").exists()) == ("mine", True)
    box.run("cmake --build build")
    assert box.json("smartcc status --json")["programs"][0]["applied"]
    assert "tuned" in {line["origin"] for line in box.log()}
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


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_a_worker_starts_beside_an_editor_and_takes_its_tests_along_when_it_dies(box, number):
    box.environment["SMARTCC_BACKGROUND_BUSY"] = "100%"
    seen = box.base / "seen"
    daemon = f"setsid sh -c 'touch {seen}; exec sleep 600' &"
    small_project.with_make(box, f"check:\n\t{daemon}\n\tsleep 600\n")
    if not private_tree.is_possible():
        assert "namespace" in box.refusal("smartcc background on")
        return
    clangd = shutil.copy(shutil.which("sleep"), box.bin / "clangd")
    with subprocess.Popen([clangd, "600"], cwd=box.folder) as editor:
        try:
            box.run("smartcc background on")
            wait_until(seen.exists)
            worker = psutil.Process(Registry(box.home).worker())
            family = [worker, *worker.children(recursive=True)]
            worker.send_signal(number)
            wait_until(lambda: all(map(is_gone, family)))
        finally:
            editor.kill()
            box.run("smartcc background stop")
    assert "interrupted" in box.run("smartcc background list").stdout


def test_only_a_build_that_compiles_is_waited_for(box, monkeypatch):
    assert all(map(is_compiler, ["clang++-19", "cc1plus", "x86_64-linux-gnu-ld.gold", "smartcc"]))
    assert not any(map(is_compiler, ["clangd", "clangd-19", "clang-tidy", "ldapd", "ccls"]))
    monkeypatch.setattr(builds, "_LONGEST_PAUSE", 0.5)
    for name, is_waited_for in (("make", False), ("cc1", True)):
        program = shutil.copy(shutil.which("sleep"), box.bin / name)
        with subprocess.Popen(
            [program, "2" if is_waited_for else "600"], cwd=box.folder
        ) as process:
            builds.wait_for_the_build(str(box.folder))
            assert (process.poll() is not None) == is_waited_for
            process.kill()
