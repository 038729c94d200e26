"""Each package imports only from those that docs/architecture.md puts before it."""

import ast
import sys

from sandbox import ROOT

DRIVER_SIDE = {"toolchain", "features", "kd", "driver"}
MAY_IMPORT = {
    "toolchain": set(),
    "features": {"toolchain"},
    "kd": {"toolchain", "platformdirs"},
    "driver": DRIVER_SIDE | {"pathspec"},
    "models": {"numpy", "sklearn", "pgmpy", "pandas", "networkx"},
    "search": {"models", "numpy"},
    "measure": {"psutil", "scipy"},
    "tuning": DRIVER_SIDE
    | {"models", "search", "measure", "joblib", "threadpoolctl", "distributed", "psutil"},
    "report": DRIVER_SIDE
    | {"models", "tuning", "jinja2", "markupsafe", "matplotlib", "numpy", "networkx"},
    "cli": DRIVER_SIDE | {"measure", "tuning", "report", "tomlkit", "rich", "psutil"},
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield (prefix + alias.name).removeprefix("smartcc.").partition(".")[0]


def test_imports_point_one_way():
    for path in ROOT.glob("smartcc/*/*.py"):
        package = path.parent.name
        everywhere = {package, "errors", "__version__", *sys.stdlib_module_names}
        assert set(imported(path)) - everywhere <= MAY_IMPORT[package], path
