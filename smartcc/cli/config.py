"""``smartcc config``."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.store.file_store import write_whole
from smartcc.store.settings import settings_file, toml
from smartcc.store.settings.keys import (
    DEFAULTS,
    MAX_FILE_BYTES,
    PROJECT_FILE,
    PROJECT_KEYS,
    USER_KEYS,
)
from smartcc.store.settings.lookup import Settings


def run(arguments: argparse.Namespace) -> int:
    keys = list(DEFAULTS)
    try:
        if arguments.key:
            keys = [settings_file.known_key(arguments.key, keys)]
        written = _set(keys[0], arguments) if arguments.values else None
    except ValueError as error:
        raise SmartccError(f"{error}.") from None
    settings = Settings(dict(os.environ))
    project = settings.project(os.getcwd())
    if faults := settings.faults(project):
        raise SmartccError(f"{faults[0]}; until that is corrected, builds are stock.")
    found = {key: settings.look_up(key, project) for key in keys}
    data = {key: {"value": value, "origin": origin} for key, (value, origin) in found.items()}
    lines = [
        f"{key} = {json.dumps(value, ensure_ascii=False)}  # {origin}"
        for key, (value, origin) in found.items()
    ]
    if written and any(arguments.values) and found[keys[0]][1] != written:
        output.say(f"set in {written}, but here {found[keys[0]][1]} takes precedence.")
    output.result(arguments, data, lines)
    return 0


def _set(key: str, arguments: argparse.Namespace) -> str:
    """Change one key, or remove it for an empty value. The file's comments stay as they are."""
    if key != "stock" and len(arguments.values) > 1:
        arguments.usage_error(f"'{key}' takes one value; put it in quotes")
    settings = Settings(dict(os.environ))
    if arguments.project or key not in USER_KEYS:
        settings_file.known_key(key, PROJECT_KEYS)
        path = settings.project(os.getcwd()).path or os.path.abspath(PROJECT_FILE)
    else:
        path = settings.user.path
    value: Any = arguments.values if key == "stock" else arguments.values[0]
    value = os.path.abspath(value) if key == "log" and value else value
    file = Path(os.path.realpath(path))
    if any("\ud800" <= character <= "\udfff" for character in "".join(value)):
        raise ValueError(f"the value of '{key}' is not UTF-8, so {path} cannot hold it")
    if file.exists() and not file.is_file():
        raise ValueError(f"cannot change {path}, as it is not a plain file")
    content = file.read_bytes() if file.exists() else b""
    try:
        toml.parse(path, content, MAX_FILE_BYTES)
        document = tomlkit.parse(content.decode("utf-8-sig").replace("\r\n", "\n"))
    except TOMLKitError as error:
        raise ValueError(f"cannot change {path}: {error}; correct the file first") from None
    except ValueError as error:
        raise ValueError(f"{error}; correct the file first") from None
    spelling = next((each for each in document if each.lower() == key), key)
    if any(arguments.values):
        document[spelling] = settings_file.checked(key, value)
    else:
        document.pop(spelling, None)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(str(file), tomlkit.dumps(document).encode())
    return path
