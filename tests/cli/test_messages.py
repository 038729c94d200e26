"""What the verbs tell someone who is new to smartcc."""

import small_project
from small_project import OTHER


def test_status_keeps_to_this_project_and_names_the_next_command(box):
    assert box.run("smartcc status").stdout.endswith("Next: CC=smartcc CXX=smartc++ make\n")
    small_project.with_make(box)
    assert box.run("smartcc status").stdout.endswith("Next: smartcc tune\n")
    box.run("smartcc tune --trials 1")
    assert box.run("smartcc status").stdout.endswith("Next: smartcc apply\n")
    assert box.run("smartcc apply").stdout.count("Now run:") == 1

    box.run(["sh", "-ec", "mkdir ../second; cp *.c Makefile ../second"])
    box.run(["sh", "-ec", "make CC=smartcc; smartcc tune --trials 1"], cwd="../second")
    said = box.run("smartcc status").stdout
    assert said.startswith("1 tuned program here\n")
    assert "second/libsum.so" not in said
    assert "second/libsum.so" in box.run("smartcc status --all").stdout


def test_the_report_names_hot_code_that_no_test_ran(family_box):
    box = family_box
    small_project.with_make(box)
    box.write("step.c", small_project.STEP + OTHER.replace("other", "unused"))
    box.run("make CC=smartcc")
    box.run("smartcc tune --trials 1")
    box.run("smartcc report")
    page = (box.folder / "smartcc-report.html").read_text().partition("<h2>Tuned")[0]
    assert "check</code> (tests)" in page
    assert [f">{name}</code>" in page for name in ("other", "unused", "sum")] == [True, True, False]
    assert box.json("smartcc explain --json step.c")["hot_function"] == "stride"


def test_tune_names_an_installed_copy_of_a_library(box):
    small_project.with_make(box)
    link = "smartcc -O2 tool.c -Lprefix -lsum -Wl,-rpath,$PWD/prefix -o app"
    box.run(["sh", "-ec", f"mkdir prefix; cp libsum.so prefix; {link}"])
    said = box.run("smartcc tune --trials 1 --without pgo,lto -- ./app 3000000").stdout
    assert "--target prefix/libsum.so" in said
