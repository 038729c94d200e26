"""A corpus: a manifest of programs, each with its sources or its package, and its inputs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.store.home import shared
from smartcc.store.settings import toml
from smartcc.tune.corpus.fetching import DEBIAN, PYPI, Package

MANIFEST, OF_PACKAGES = "corpus.toml", "packages.toml"
MAX_MANIFEST_BYTES = 4 << 20
_LOCAL_KEYS = ("sources", "libraries")
_PACKAGE_KEYS = (DEBIAN, PYPI, "build", "generate", "executable", "language")
_KEYS = ("name", "about", *_LOCAL_KEYS, "inputs", "kernel", *_PACKAGE_KEYS)
_PACKAGE_NAMES = {
    DEBIAN: (r"[a-z0-9][a-z0-9+.-]{1,99}", 'a source package\'s name, as in "picosat"'),
    PYPI: (
        r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}==[0-9][A-Za-z0-9.!+_-]{0,49}",
        'a name and a version, as in "edlib==1.3.9"',
    ),
}


@dataclass(frozen=True)
class CorpusProgram:
    """A program of a corpus. ``folder`` is the one that holds the manifest."""

    name: str
    folder: Path
    inputs: list[list[str]]
    kernel: bool
    is_cxx: bool


@dataclass(frozen=True)
class LocalProgram(CorpusProgram):
    sources: list[str]
    libraries: list[str]


@dataclass(frozen=True)
class PackagedProgram(CorpusProgram):
    """A program from a source package.

    In the package's folder, the command ``build`` makes the ``executable``, and ``generate`` makes
    its input files.
    """

    package: Package
    build: str
    generate: str
    executable: str


def load(path: Path) -> list[CorpusProgram]:
    """Read a manifest, or the folder that holds one."""
    manifest = (path / MANIFEST if path.is_dir() else path).absolute()
    try:
        with manifest.open("rb") as file:
            content = file.read(MAX_MANIFEST_BYTES + 1)
        tables = toml.parse(manifest.name, content, MAX_MANIFEST_BYTES).get("program")
        if not tables or not _is_list_of(dict, tables):
            raise ValueError("it has no [[program]] table")
        programs = [_program(each, n, manifest.parent) for n, each in enumerate(tables, 1)]
        if len({program.name for program in programs}) < len(programs):
            raise ValueError("two programs have the same name")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SmartccError(f"cannot use the corpus {manifest}: {cause}.") from None
    return programs


def chosen(path: str | None, names: list[str] | None) -> list[CorpusProgram]:
    """Return the named programs of a corpus, or all of them.

    In smartcc's own corpus, a program that must be fetched is included only if it is named.
    """
    programs = load(Path(path or shared("corpus")))
    if names and not path:
        programs += load(Path(shared("corpus", OF_PACKAGES)))
    if unknown := sorted(set(names or ()) - {each.name for each in programs}):
        where = "its manifest" if path else f"{MANIFEST} and {OF_PACKAGES} in {shared('corpus')}"
        raise SmartccError(f"the corpus has no program {unknown[0]}; see {where}.")
    return [each for each in programs if not names or each.name in names]


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _program(table: dict[str, Any], number: int, folder: Path) -> CorpusProgram:
    name, inputs = table.get("name"), table.get("inputs", [[]])
    if unknown := sorted(table.keys() - set(_KEYS)):
        raise ValueError(
            f"program {number} has the key '{unknown[0]}', not one of {', '.join(_KEYS)}"
        )
    if not isinstance(name, str) or not name.replace("-", "_").replace("_", "a").isalnum():
        raise ValueError(f"program {number} needs a name of letters, digits, _ and -")
    if not inputs or not _is_list_of(list, inputs) or not all(_is_list_of(str, i) for i in inputs):
        raise ValueError(f"the inputs of {name} must be a list of lists of strings")
    if not isinstance(kernel := table.get("kernel", False), bool):
        raise ValueError(f"the kernel of {name} must be true or false")
    read = _packaged if table.keys() & _PACKAGE_NAMES.keys() else _local
    return read(table, name, folder, inputs, kernel)


def _local(
    table: dict[str, Any], name: str, folder: Path, inputs: list[list[str]], kernel: bool
) -> CorpusProgram:
    sources, libraries = table.get("sources", []), table.get("libraries", [])
    if misplaced := [key for key in _PACKAGE_KEYS if key in table]:
        raise ValueError(f"{name} has the key '{misplaced[0]}', which needs '{DEBIAN}' or '{PYPI}'")
    if not sources or not _is_list_of(str, sources) or not _is_list_of(str, libraries):
        raise ValueError(f"the sources and libraries of {name} must be lists of strings")
    for source in sources:
        if source.startswith(("-", "@")) or not (folder / source).is_file():
            raise ValueError(f"{name} names the source {source}, which is not a file")
    is_cxx = not all(source.endswith(".c") for source in sources)
    return LocalProgram(name, folder, inputs, kernel, is_cxx, sources, libraries)


def _packaged(
    table: dict[str, Any], name: str, folder: Path, inputs: list[list[str]], kernel: bool
) -> CorpusProgram:
    origin, *others = (key for key in (*_PACKAGE_NAMES, *_LOCAL_KEYS) if key in table)
    if others:
        raise ValueError(f"{name} has both '{origin}' and '{others[0]}', and may have only one")
    for key in _PACKAGE_KEYS:
        if not isinstance(text := table.get(key, ""), str) or "\0" in text:
            raise ValueError(f"the '{key}' of {name} must be a string")
    pattern, form = _PACKAGE_NAMES[origin]
    if not re.fullmatch(pattern, table[origin]):
        raise ValueError(f"the '{origin}' of {name} must be {form}")
    if not (build := table.get("build", "")).strip():
        raise ValueError(f"{name} needs a 'build' command for its package")
    executable = Path(table.get("executable", name))
    if executable.is_absolute() or not executable.parts or ".." in executable.parts:
        raise ValueError(f"the 'executable' of {name} must be a path inside its package")
    if (language := table.get("language", "c").lower()) not in ("c", "c++"):
        raise ValueError(f'the \'language\' of {name} must be "c" or "c++"')
    package, generate = Package(origin, table[origin]), table.get("generate", "")
    return PackagedProgram(
        name, folder, inputs, kernel, language == "c++", package, build, generate, str(executable)
    )
