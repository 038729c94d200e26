"""What tuning decided for each unit, and for each program as a whole."""

from __future__ import annotations

import os
import time

from smartcc.kd.file_store import Memo
from smartcc.toolchain import digests, knobs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from sqlite3 import Connection

    from smartcc.kd.home import Home

_COLUMNS = (
    "unit, cpu, compiler, compiler_stamp, program, source, folder, recipe, matters, after_edit, "
    "profile, inputs, content, output"
)
_cpu: list[str] = []


class CheckedRecipe:
    """A unit's recipe with the code that it was checked on, in the KD or in a lock file.

    ``content`` is the digest of the ``inputs``, whose paths start at ``folder`` and have NUL
    between them; it is empty if they are not known. An empty ``recipe`` pins the unit to stock.
    """

    def __init__(
        self, recipe: str, after_edit: str, profile: str, folder: str, inputs: bytes, content: str
    ) -> None:
        self.recipe, self.after_edit, self.profile = recipe, after_edit, profile
        self.folder, self.inputs, self.content = folder, inputs, content

    @property
    def for_other_options(self) -> str:
        """As after an edit, but an instruction set holds only for the options it was tuned with."""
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
        program: str,
        source: str,
        folder: str,
        recipe: str,
        matters: bool,
        after_edit: str,
        profile: str,
        inputs: bytes,
        content: str,
        output: str = "",
    ) -> None:
        super().__init__(recipe, after_edit, profile, folder, inputs, content)
        self.unit, self.cpu, self.program, self.source = unit, cpu, program, source
        self.compiler, self.compiler_stamp = compiler, compiler_stamp
        self.matters, self.output = matters, output

    @property
    def is_native(self) -> bool:
        return f" {knobs.NATIVE}=" in f" {self.recipe}"

    def still_applies(self, home: Home) -> bool:
        """Whether the compiler and the processor are those that it was measured with."""
        return self.cpu == this_cpu() and compiler_stamp(home, self.compiler) == self.compiler_stamp


def compiler_stamp(home: Home, file: str) -> str:
    """It changes with the compiler's file, and with what a shim was last seen to lead to."""
    from smartcc.kd.shims import Shims

    return Shims(Memo(home)).stamp(file)


def is_out_of_date(decisions: list[Decision], home: Home) -> bool:
    """Whether a program's confirmed speed-up no longer describes what a build gives."""
    return any(
        each.is_stale() or not each.still_applies(home) for each in decisions if each.matters
    )


def this_cpu() -> str:
    """A measurement holds for the processor model that it was made on."""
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
    """A unit's decisions, one for each processor that it was tuned on."""
    return _select(connection, "unit = ?", unit)


def of_file_name(connection: Connection, name: str) -> list[Decision]:
    end = os.fsencode(f"/{name}")
    return _select(connection, "substr(CAST(source AS BLOB), ?) = ?", -len(end), end)


def of_program(connection: Connection, program: str) -> list[Decision]:
    return _select(connection, "program = ?", program)


def _select(connection: Connection, condition: str, *values: object) -> list[Decision]:
    query = f"SELECT {_COLUMNS} FROM decisions WHERE {condition} ORDER BY source"
    found = [Decision(*row) for row in connection.execute(query, values)]
    for each in found:
        each.inputs = os.fsencode(each.inputs)
    return found


def store(
    connection: Connection,
    program: str,
    speedup: tuple[float, float, float],
    method: str,
    objective: str,
    decisions: list[Decision],
    compiler: str = "",
    outputs: Iterable[str] = (),
) -> None:
    """Keep a program's speed-up with its interval, and its units' decisions, in one step.

    ``compiler`` is a label, and ``outputs`` are the paths of the program's links and archives.
    """
    import json

    names = _COLUMNS.split(", ")
    with connection:
        connection.execute("DELETE FROM decisions WHERE program = ?", (program,))
        connection.execute(
            "INSERT OR REPLACE INTO tunings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (program, *speedup, method, objective, time.time(), compiler, json.dumps([*outputs])),
        )
        connection.executemany(
            f"INSERT OR REPLACE INTO decisions ({_COLUMNS}) VALUES ({', '.join('?' * len(names))})",
            ([getattr(each, name) for name in names] for each in decisions),
        )


def build_of(connection: Connection, program: str) -> tuple[str, list[str], float]:
    """A tuned program's compiler and outputs, where they are known, and when it was tuned."""
    import json

    query = "SELECT compiler, outputs, finished FROM tunings WHERE program = ?"
    compiler, outputs, finished = connection.execute(query, (program,)).fetchone()
    return compiler, json.loads(outputs), finished


def forget(connection: Connection, program: str) -> None:
    with connection:
        connection.execute("DELETE FROM decisions WHERE program = ?", (program,))
        connection.execute("DELETE FROM tunings WHERE program = ?", (program,))


def tunings(connection: Connection) -> list[tuple[str, float, float, float, str, str]]:
    """Each tuned program with its speed-up, its interval's ends, its objective and its timing."""
    query = "SELECT program, speedup, low, high, objective, method FROM tunings ORDER BY program"
    return connection.execute(query).fetchall()


def profiles(connection: Connection) -> list[str]:
    return [path for (path,) in connection.execute("SELECT profile FROM decisions") if path]
