"""The presets of a CMake project, as cmake-presets(7) describes them.

ctest applies a preset itself when the tests run. It writes into the build folder even if it is
only asked to list a preset's tests, so that is done with the options that the preset stands for.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError

_FILES = ("CMakeUserPresets.json", "CMakePresets.json")
_MACRO = re.compile(r"\$(env|penv|)\{([^}]*)\}")
_FIXTURES = {"any": "-FA", "setup": "-FS", "cleanup": "-FC"}
_BUILD_TYPE = "CMAKE_BUILD_TYPE"
_Fields = dict[str, Any]


@dataclass(frozen=True)
class Preset:
    """A test preset.

    ``selection`` has the ctest options that choose the same tests, each with its value.
    """

    name: str
    configuration: str
    selection: dict[str, str]
    environment: dict[str, str]
    timeout: float


@dataclass(frozen=True)
class ConfigurePreset:
    """A configure preset. Each field but its ``name`` is empty if the preset does not set it.

    ``variables`` has the cache variables that are not off, as one text.
    """

    name: str
    folder: str
    build_type: str
    generator: str
    variables: str


def for_configuring(source: str) -> list[ConfigurePreset]:
    configure = _presets(source, "configurePresets")
    shown = (name for name, fields in configure.items() if not fields.get("hidden"))
    return [_configure_preset(source, name, _inherited(name, configure)) for name in shown]


def _configure_preset(source: str, name: str, fields: _Fields) -> ConfigurePreset:
    macros, kind = _Macros(source, name, fields), fields.get("cacheVariables", {}).get(_BUILD_TYPE)
    kind = kind.get("value") if isinstance(kind, dict) else kind
    folder, generator = macros.expand(fields.get("binaryDir", "")), fields.get("generator", "")
    given = fields.get("cacheVariables", {}).items()
    variables = str({n: v for n, v in given if str(v).upper() not in ("OFF", "FALSE", "0", "")})
    return ConfigurePreset(name, folder, macros.expand(kind or ""), generator, variables)


def _presets(source: str, kind: str) -> dict[str, _Fields]:
    seen: set[Path] = set()
    files = (content for name in _FILES for content in _files(Path(source, name), source, seen))
    return {each["name"]: each for content in files for each in content.get(kind, ())}


def for_build(source: str, build: str) -> list[Preset]:
    """The test presets of this build folder. A default one comes first."""
    configure, tests = _presets(source, "configurePresets"), _presets(source, "testPresets")
    found = []
    for name in (name for name, fields in tests.items() if not fields.get("hidden")):
        test = _inherited(name, tests)
        owner = test.get("configurePreset", "")
        configured = _inherited(owner, configure)
        folder = _configure_preset(source, owner, configured).folder
        if folder and os.path.realpath(os.path.join(source, folder)) == os.path.realpath(build):
            if test.get("inheritConfigureEnvironment", True):
                test = _merged(test, {"environment": configured.get("environment", {})})
            macros = _Macros(source, name, test | {"generator": configured.get("generator", "")})
            found.append((name not in ("default", owner), _preset(name, test, macros)))
    return [preset for _, preset in sorted(found, key=lambda pair: pair[0])]


def _files(path: Path, source: str, seen: set[Path]) -> Iterator[_Fields]:
    """The content of this file and of those that it includes."""
    if path.resolve() in seen or not path.is_file():
        return
    seen.add(path.resolve())
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise SmartccError(
            f"cannot read the presets in {path} ({error}); correct them, or name the commands "
            "yourself, the tests with --test."
        ) from None
    file_macro = {"${fileDir}": str(path.parent)}
    yield _replaced(content, file_macro)
    for name in _replaced(content.get("include", []), file_macro):
        yield from _files(path.parent / _Macros(source, "", {}).expand(name), source, seen)


def _replaced(value: Any, texts: Mapping[str, str]) -> Any:
    encoded = json.dumps(value)
    for old, new in texts.items():
        encoded = encoded.replace(old, json.dumps(new)[1:-1])
    return json.loads(encoded)


def _inherited(name: str, presets: Mapping[str, _Fields]) -> _Fields:
    """Return a preset's fields, including the inherited ones.

    A preset's own fields win over its parents', and an earlier parent's over a later one's.
    """
    fields = presets.get(name, {})
    parents, others = fields.get("inherits", []), {n: p for n, p in presets.items() if n != name}
    for parent in [parents] if isinstance(parents, str) else parents:
        fields = _merged(fields, _inherited(parent, others))
    return fields


def _merged(own: _Fields, parent: _Fields) -> _Fields:
    nested = (k for k in own if isinstance(own[k], dict) and isinstance(parent.get(k), dict))
    return parent | own | {key: _merged(own[key], parent[key]) for key in nested}


class _Macros:
    def __init__(self, source: str, name: str, fields: _Fields) -> None:
        self._environment = {
            n: v for n, v in fields.get("environment", {}).items() if v is not None
        }
        self._values = {
            "sourceDir": source,
            "sourceParentDir": os.path.dirname(source),
            "sourceDirName": os.path.basename(source),
            "presetName": name,
            "generator": fields.get("generator", ""),
            "hostSystemName": os.uname().sysname,
            "dollar": "$",
            "pathListSep": os.pathsep,
        }

    def environment(self) -> dict[str, str]:
        return {name: self.expand(value, (name,)) for name, value in self._environment.items()}

    def expand(self, text: str, expanding: tuple[str, ...] = ()) -> str:
        def value(macro: re.Match[str]) -> str:
            space, name = macro.groups()
            if space == "env" and name in self._environment and name not in expanding:
                return self.expand(self._environment[name], (*expanding, name))
            return os.environ.get(name, "") if space else self._values.get(name, macro[0])

        return _MACRO.sub(value, text)


def _preset(name: str, fields: _Fields, macros: _Macros) -> Preset:
    include, exclude = (fields.get("filter", {}).get(each, {}) for each in ("include", "exclude"))
    selection = {
        "-R": include.get("name"),
        "-L": include.get("label"),
        "-E": exclude.get("name"),
        "-LE": exclude.get("label"),
        "-I": _index(include.get("index")),
        "-U": "ON" if include.get("useUnion") else None,
    }
    selection |= {option: exclude.get("fixtures", {}).get(k) for k, option in _FIXTURES.items()}
    return Preset(
        name,
        fields.get("configuration", ""),
        {option: macros.expand(value) for option, value in selection.items() if value},
        macros.environment(),
        fields.get("execution", {}).get("timeout", 0),
    )


def _index(index: _Fields | str | None) -> str | None:
    if not isinstance(index, dict):
        return index
    bounds = [index.get(each, "") for each in ("start", "end", "stride")]
    return ",".join(map(str, [*bounds, *index.get("specificTests", ())]))
