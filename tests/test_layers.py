"""Each package imports only from those that docs/architecture.md puts before it."""

import ast
import re
import sys

from sandbox import ROOT

# In the order in which data flows, each with the libraries that it may use.
PACKAGES = {
    "toolchain": "",
    "features": "",
    "kd": "platformdirs",
    "settings": "",
    "linking": "",
    "lock": "tomlkit",
    "driver": "",
    "shipping": "",
    "models": "numpy sklearn pgmpy pandas networkx",
    "search": "numpy",
    "measure": "psutil scipy",
    "rebuild": "",
    "trials": "distributed",
    "strategies": "",
    "tune": "threadpoolctl",
    "corpus": "",
    "background": "psutil",
    "report": "jinja2 markupsafe matplotlib numpy networkx",
    "cli": "tomlkit rich psutil",
}
KNOW_NO_STORE = {"models": set(), "search": {"models"}, "measure": {"toolchain"}}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield (prefix + alias.name).removeprefix("smartcc.").partition(".")[0]


def test_imports_point_one_way():
    order = list(PACKAGES)
    for path in ROOT.glob("smartcc/*/*.py"):
        package = path.parent.name
        earlier = KNOW_NO_STORE.get(package, order[: order.index(package)])
        everywhere = {package, "errors", "__version__", *sys.stdlib_module_names}
        assert set(imported(path)) - everywhere <= {*earlier, *PACKAGES[package].split()}, path


def test_every_package_is_installed():
    listed = re.findall(r"^    smartcc\.(\w+)$", (ROOT / "setup.cfg").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted([*PACKAGES, "share"])
