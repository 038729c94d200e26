"""Each package imports only from those that come before it here."""

import ast
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter

from sandbox import ROOT

# In the order in which data flows, each with the libraries that it may use.
PACKAGES = {
    "toolchain": "",
    "store": "platformdirs",
    "commands": "",
    "analysis": "",
    "link": "",
    "learn": "numpy sklearn pgmpy pandas networkx joblib",
    "driver": "tomlkit",
    "measure": "psutil scipy",
    "rebuild": "distributed",
    "tune": "elftools psutil threadpoolctl",
    "cli": "tomlkit rich psutil jinja2 markupsafe matplotlib numpy networkx",
}
KNOW_NO_STORE = {"learn": {"toolchain"}, "measure": {"toolchain"}}


def imported(path):
    """Each dotted name, also of the imports that wait for a call or are only for types."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def dotted(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def test_imports_point_one_way():
    order = list(PACKAGES)
    for path in ROOT.glob("smartcc/*/**/*.py"):
        package = dotted(path).split(".")[1]
        earlier = KNOW_NO_STORE.get(package, order[: order.index(package)])
        everywhere = {package, "errors", "__version__", *sys.stdlib_module_names}
        used = {name.removeprefix("smartcc.").partition(".")[0] for name in imported(path)}
        assert used - everywhere <= {*earlier, *PACKAGES[package].split()}, path


def test_these_are_all_the_packages():
    assert {path.parent.name for path in ROOT.glob("smartcc/*/__init__.py")} == PACKAGES.keys()


def test_no_modules_import_each_other():
    paths = {dotted(path): path for path in ROOT.glob("smartcc/**/*.py")}
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported(path)}
        for module, path in paths.items()
    }
    assert paths.keys() <= set(TopologicalSorter(graph).static_order())


def test_no_two_public_classes_share_a_name():
    texts = (path.read_text() for path in ROOT.glob("smartcc/**/*.py"))
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_package_is_installed():
    listed = re.findall(r"(?m)^    (smartcc\.[\w.]+)$", (ROOT / "setup.cfg").read_text())
    found = (dotted(path.parent) for path in ROOT.glob("smartcc/*/**/__init__.py"))
    assert sorted(listed) == sorted([*found, "smartcc.share"])
