"""What a plan holds for one unit or link, as a build reads it."""

from __future__ import annotations

import os

from smartcc.store.file_store import Memo
from smartcc.toolchain import digests, knobs, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from smartcc.store.home import Home

COLUMNS = (
    "unit, cpu, compiler, compiler_stamp, source, folder, recipe, after_edit, profile, inputs, "
    "content"
)
_ENDS_WITH = "substr(CAST(source AS BLOB), ?) = ?"
_OF_VERSION = "plan IN (SELECT id FROM plans WHERE json_extract(results, '$[0].compiler') = ?)"
_cpu: list[str] = []


class CheckedRecipe:
    """A unit's recipe with the code that it was checked on, in the KD or in a lock file.

    ``inputs`` holds the paths that the compile read, relative to ``folder`` and separated by NUL.
    ``content`` is the digest of those files, or empty if they are not known. An empty ``recipe``
    pins the unit to stock.
    """

    def __init__(
        self, recipe: str, after_edit: str, profile: str, folder: str, inputs: bytes, content: str
    ) -> None:
        self.recipe, self.after_edit, self.profile = recipe, after_edit, profile
        self.folder, self.inputs, self.content = folder, inputs, content

    @property
    def for_other_options(self) -> str:
        """The recipe to use when the unit is compiled with other options than it was tuned with.

        It is the recipe for edited code without the instruction set, which holds only for the
        options that it was tuned with.
        """
        lasting = self.after_edit if self.content else self.recipe
        return " ".join(word for word in lasting.split() if not word.startswith(f"{knobs.NATIVE}="))

    def is_stale(self) -> bool:
        """Whether the source or a header differs from what the recipe was checked on."""
        if not self.content:
            return False
        paths = [os.path.join(self.folder, each) for each in os.fsdecode(self.inputs).split("\0")]
        files = [each if each == os.devnull or os.path.isfile(each) else "" for each in paths]
        return digests.of_files("", files) != self.content  # a pipe or a device may never end


class Decision(CheckedRecipe):
    """A row of the ``decisions`` table, whose schema explains the fields."""

    def __init__(
        self,
        unit: str,
        cpu: str,
        compiler: str,
        compiler_stamp: str,
        source: str,
        folder: str,
        recipe: str,
        after_edit: str,
        profile: str,
        inputs: bytes,
        content: str,
    ) -> None:
        super().__init__(recipe, after_edit, profile, folder, inputs, content)
        self.unit, self.cpu, self.source = unit, cpu, source
        self.compiler, self.compiler_stamp = compiler, compiler_stamp

    @property
    def is_native(self) -> bool:
        return f" {knobs.NATIVE}=" in f" {self.recipe}"

    @property
    def has_second_compiler(self) -> bool:
        return self.recipe.startswith("compiler=")

    def still_applies(self, home: Home) -> bool:
        """Whether the compiler and the processor are those that it was measured with."""
        return self.cpu == this_cpu() and compiler_stamp(home, self.compiler) == self.compiler_stamp


class LinkDecision:
    """A link's recipe, as it was checked.

    ``lto_objects`` lists the sources whose LTO objects were in the link. None stands for all.
    """

    def __init__(
        self, output: str, compiler: str, recipe: str, lto_objects: list[str] | None
    ) -> None:
        self.output, self.compiler, self.recipe, self.lto_objects = (
            output,
            compiler,
            recipe,
            lto_objects,
        )


def compiler_stamp(home: Home, file: str) -> str:
    """Return a stamp that changes with the compiler's file, or with the compiler behind a shim."""
    from smartcc.store.shims import Shims

    return Shims(Memo(home)).stamp(file)


def this_cpu() -> str:
    """Return this processor's model. A measurement holds only for the model it was made on."""
    if not _cpu:
        _cpu.append(_read_cpu())
    return _cpu[0]


def _read_cpu() -> str:
    machine = os.uname().machine
    if os.path.exists("/proc/cpuinfo"):
        with open("/proc/cpuinfo", errors="replace") as file:
            for line in file:
                if not line.strip():
                    break
                name, _, value = line.partition(":")
                if name.strip() in ("model name", "cpu family", "model", "CPU part"):
                    machine += f" {value.strip()}"
    return machine


def of_unit(connection: Connection, unit: str) -> list[Decision]:
    """Return a unit's decisions, one for each processor that it was tuned on."""
    return _select(connection, "unit = ?", unit)


def file_names(connection: Connection) -> set[str]:
    return {
        os.path.basename(path) for (path,) in connection.execute("SELECT source FROM decisions")
    }


def of_file_name(connection: Connection, name: str) -> list[Decision]:
    end = os.fsencode(f"/{name}")
    return _select(connection, _ENDS_WITH, -len(end), end)


def of_version(connection: Connection, name: str, label: str) -> list[Decision]:
    """Return the decisions for this file name and compiler label, with the newest plan first."""
    end, condition = os.fsencode(f"/{name}"), f"{_ENDS_WITH} AND {_OF_VERSION}"
    return _select(connection, condition, -len(end), end, label, order="plan DESC, source")


def with_profiles(connection: Connection, name: str) -> list[Decision]:
    """Return this file name's decisions that have a profile, with the newest plan first."""
    end, condition = os.fsencode(f"/{name}"), f"{_ENDS_WITH} AND profile != ''"
    return _select(connection, condition, -len(end), end, order="plan DESC, source")


def link_recipes(connection: Connection, name: str) -> dict[str, str]:
    """Return each compiler label's newest LTO recipe for an output with this name.

    Names are compared up to their first dot. Only LTO by the build's own compiler carries over to
    another output, so other recipes are ignored.
    """
    query = """
        SELECT output, json_extract(results, '$[0].compiler'), recipe
        FROM links JOIN plans ON plan = id ORDER BY plan
    """
    return {
        label: recipe
        for output, label, recipe in connection.execute(query)
        if paths.stem(output) == name and f"{knobs.LTO}=" in recipe and "compiler=" not in recipe
    }


def of_plan(connection: Connection, plan: int) -> list[Decision]:
    return _select(connection, "plan = ?", plan)


def _select(
    connection: Connection, condition: str, *values: object, order: str = "source"
) -> list[Decision]:
    query = f"SELECT {COLUMNS} FROM decisions WHERE {condition} ORDER BY {order}"
    found = [Decision(*row) for row in connection.execute(query, values)]
    for each in found:
        each.inputs = os.fsencode(each.inputs)
    return found


def links(connection: Connection, condition: str, *values: object) -> list[LinkDecision]:
    query = f"SELECT output, compiler, recipe, twins FROM links WHERE {condition} ORDER BY output"
    return [
        LinkDecision(output, compiler, recipe, lto_objects.split("\0") if lto_objects else [])
        for output, compiler, recipe, lto_objects in connection.execute(query, values)
    ]
