"""Settings: a variable beats the nearest smartcc.toml, which beats the user's config.toml."""

from __future__ import annotations

import os

from smartcc.errors import SmartccError
from smartcc.store.home import Home
from smartcc.store.settings import keys
from smartcc.toolchain import options, unity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.toolchain.command import Command


def nearest(name: str, *folders: str) -> str:
    """Return the nearest file of this name in or above the first folder that has one, or ""."""
    for folder in folders:
        while True:
            if os.path.isfile(path := os.path.join(folder, name)):
                return path
            if folder == (folder := os.path.dirname(folder)):
                break
    return ""


class File:
    """The valid settings of one file, and an error message for each invalid one."""

    def __init__(self, path: str, values: dict[str, Any], faults: list[str]) -> None:
        self.path, self.values, self.faults = path, values, faults


class Settings:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment, self.home = environment, Home.find(environment)
        self.user = self._read(self.home.user_settings, keys.USER_KEYS)

    def project(self, *folders: str) -> File:
        path = nearest(keys.PROJECT_FILE, *folders)
        return self._read(path, keys.PROJECT_KEYS) if path else File("", {}, [])

    def look_up(self, key: str, project: File | None = None) -> tuple[Any, str]:
        """Return a setting's value, and where it comes from."""
        variable = f"SMARTCC_{key.upper()}"
        if key in keys.USER_KEYS and (value := self.environment.get(variable, "").strip()):
            return value.lower() if key in keys.CHOICES else value, variable
        for file in (project, self.user):
            if file and key in file.values:
                return file.values[key], file.path
        return keys.DEFAULTS[key], "default"

    def amount(self, key: str) -> float:
        """Return the number for a setting that is a time, a size or a share."""
        from smartcc.store.settings.amounts import READERS

        text, origin = self.look_up(key)
        try:
            return READERS[key](text)
        except ValueError as error:
            raise SmartccError(f"{origin}: {error}.") from None

    def faults(self, project: File) -> list[str]:
        wrong = []
        for key, valid in keys.CHOICES.items():
            value, origin = self.look_up(key, project)
            if value not in valid:
                wrong.append(f"{origin} is '{value}', not {', '.join(valid[:-1])} or {valid[-1]}")
        return [*wrong, *project.faults, *self.user.faults]

    def is_high_effort(self, project: File) -> bool:
        """Whether prediction may work on the whole program."""
        return [self.look_up(key, project)[0] for key in ("mode", "effort")] == ["auto", "high"]

    def allowed(self, project: File) -> frozenset[str]:
        """Return the words of ``allow``, with those that they stand for."""
        if not (words := self.look_up("allow", project)[0].lower().replace(",", " ").split()):
            return frozenset()
        from smartcc.toolchain import knobs

        return knobs.implied_by(words)

    def project_of(self, source: str, command: Command, folder: str) -> File:
        """Return the project file for a source (an absolute path) compiled in ``folder``."""
        return self.project(os.path.dirname(unity.origin(source, command, folder)), folder)

    def leaves_stock(self, project: File, source: str, command: Command, folder: str) -> bool:
        """Whether ``stock`` patterns cover the source, or another source that it includes."""
        if self._is_listed(project, source):
            return True
        members = found.members if (found := unity.generated(source, command, folder)) else []
        if any(self._is_listed(self.project(os.path.dirname(each)), each) for each in members):
            return True
        if not project.values.get("stock"):
            return False
        included = self._included_files(source, command, folder)
        sources = (each for each in included if each.endswith(options.SOURCE_SUFFIXES))
        return any(self._is_listed(project, each) for each in sources)

    def _included_files(self, source: str, command: Command, folder: str) -> list[str]:
        from smartcc.store.file_store import Memo, stamp

        given = (word for each in command.having(options.PREPROCESSOR) for word in each.words)
        memo, key = Memo(self.home), ("included files", source, folder, *given)
        stamps: dict[str, str] | None = memo.get(key)
        if not stamps or any(stamp(path) != was for path, was in stamps.items()):
            stamps = {path: stamp(path) for path in unity.included_files(source, command, folder)}
            memo.put(key, stamps)
        return list(stamps)

    def _is_listed(self, project: File, source: str) -> bool:
        if not (patterns := project.values.get("stock")):
            return False
        relative = os.path.relpath(source, os.path.dirname(project.path))

        def match() -> bool:
            from smartcc.store.settings.patterns import cover

            return cover(patterns, relative)

        from smartcc.store.file_store import Memo

        return Memo(self.home).recall(("stock", project.path, relative), match, patterns)

    def _read(self, path: str, valid: tuple[str, ...]) -> File:
        if not os.path.isfile(path):
            return File(path, {}, [])
        try:
            with open(path, "rb") as file:
                content = file.read(keys.MAX_FILE_BYTES + 1)
        except OSError as error:
            return File(path, {}, [f"{path}: {error.strerror}"])

        def parse() -> tuple[dict[str, Any], list[str]]:
            from smartcc.store.settings import settings_file

            return settings_file.parse(path, content, valid)

        from smartcc.store.file_store import Memo

        return File(path, *Memo(self.home).recall(("settings file", path), parse, content))
