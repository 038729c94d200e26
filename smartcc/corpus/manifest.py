"""A corpus: a manifest of programs with their sources and inputs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.settings import toml

MANIFEST = "corpus.toml"
MAX_MANIFEST_BYTES = 4 << 20
_KEYS = ("name", "about", "sources", "libraries", "inputs", "kernel")


@dataclass(frozen=True)
class CorpusProgram:
    name: str
    folder: Path
    sources: list[str]
    libraries: list[str]
    inputs: list[list[str]]
    kernel: bool = False

    @property
    def is_cxx(self) -> bool:
        return not all(source.endswith(".c") for source in self.sources)


def load(path: Path) -> list[CorpusProgram]:
    """Read a manifest, or the folder that holds one."""
    manifest = (path / MANIFEST if path.is_dir() else path).absolute()
    try:
        with manifest.open("rb") as file:
            content = file.read(MAX_MANIFEST_BYTES + 1)
        tables = toml.parse(manifest.name, content, MAX_MANIFEST_BYTES).get("program")
        if not tables or not _is_list_of(dict, tables):
            raise ValueError("it has no [[program]] table")
        programs = [
            _program(table, number, manifest.parent) for number, table in enumerate(tables, 1)
        ]
        if len({program.name for program in programs}) < len(programs):
            raise ValueError("two programs have the same name")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SmartccError(f"cannot use the corpus {manifest}: {cause}.") from None
    return programs


def chosen(programs: list[CorpusProgram], names: list[str] | None) -> list[CorpusProgram]:
    if unknown := sorted(set(names or ()) - {each.name for each in programs}):
        raise SmartccError(f"the corpus has no program {unknown[0]}; see its {MANIFEST}.")
    return [each for each in programs if not names or each.name in names]


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _program(table: dict[str, Any], number: int, folder: Path) -> CorpusProgram:
    name, sources = table.get("name"), table.get("sources", [])
    libraries, inputs = table.get("libraries", []), table.get("inputs", [[]])
    if unknown := sorted(table.keys() - set(_KEYS)):
        raise ValueError(
            f"program {number} has the key '{unknown[0]}', not one of {', '.join(_KEYS)}"
        )
    if not isinstance(name, str) or not name.replace("-", "_").replace("_", "a").isalnum():
        raise ValueError(f"program {number} needs a name of letters, digits, _ and -")
    if not sources or not _is_list_of(str, sources) or not _is_list_of(str, libraries):
        raise ValueError(f"the sources and libraries of {name} must be lists of strings")
    if not inputs or not _is_list_of(list, inputs) or not all(_is_list_of(str, i) for i in inputs):
        raise ValueError(f"the inputs of {name} must be a list of lists of strings")
    for source in sources:
        if source.startswith(("-", "@")) or not (folder / source).is_file():
            raise ValueError(f"{name} names the source {source}, which is not a file")
    if not isinstance(kernel := table.get("kernel", False), bool):
        raise ValueError(f"the kernel of {name} must be true or false")
    return CorpusProgram(name, folder, sources, libraries, inputs, kernel)
