"""From a program back to the commands that made it."""

from contextlib import closing
from pathlib import Path

import pytest

from smartcc.measure.clock import Clock
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.replay import Replay


@pytest.mark.parametrize(("small", "large"), [("a", "b"), ("b", "a")])
def test_two_archives_with_equal_objects_each_have_their_own(box, small, large):
    for name in ("one", "two", "more"):
        box.write(f"{name}.c", f"int {name}(int n) {{ return n + 1; }}\n")
    box.write("main.c", "int one(int); int main(void) { return one(-1); }\n")
    members = {small: ("one", "two"), large: ("one", "two", "more")}
    for folder, names in members.items():
        (box.folder / folder).mkdir()
        for name in names:
            box.run(f"smartcc -O2 -DFOR_{folder} -c {name}.c -o {folder}/{name}.o")
        box.run(["ar", "rc", f"lib{folder}.a", *(f"{folder}/{name}.o" for name in names)])
        box.run(f"smartcc -O2 main.c lib{folder}.a -o with_{folder}")
    for folder, names in members.items():
        with closing(Replay(box.home, Clock(600))) as replay:
            units = find_project(str(box.folder / f"with_{folder}"), replay).units
        objects = {Path(unit.output()) for unit in units if not unit.command.links}
        assert objects == {box.folder / folder / f"{name}.o" for name in names}
