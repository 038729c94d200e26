"""Linking a project's files again in scratch, from other objects."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smartcc.link import archive, command, inputs, side_files
from smartcc.link.lto_objects import LtoObject
from smartcc.link.request import LinkRequest, Unfit
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.cores import Cores
from smartcc.measure.processes import STARTING, Limits
from smartcc.rebuild import mirror
from smartcc.rebuild.cache import Cache, Key
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.replay import BUILD_FAILED, Replay
from smartcc.store.file_store import stamp
from smartcc.store.journal import Journal
from smartcc.toolchain import digests, elf
from smartcc.toolchain.command import Argument
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit

_STRIPPING = ("-s", "-Wl,-s", "-Wl,--strip-all")
_WORD = re.compile(mirror.PATH_WORD)


@dataclass(frozen=True)
class LinkExtras:
    """Additions to a link.

    The ``flags`` bring in extra code, so a link that has any is never a tuning result.
    """

    flags: Sequence[str] = ()
    keep_symbols: bool = False


@dataclass(frozen=True)
class LinkOrder:
    """A request to link one file from these ``objects``."""

    link: Link
    request: LinkRequest
    objects: Mapping[Unit, bytes]
    extras: LinkExtras
    limits: Limits


class Linker:
    """Runs links. A link with LTO is as slow as a build, so its output is cached."""

    def __init__(self, project: Project, replay: Replay, cache: Cache, cores: Cores) -> None:
        self._project, self._replay, self._cache, self._cores = project, replay, cache, cores
        self._others = {link: self._copy_other_inputs(link) for link in project.links}
        self._named = {link: self._named_files(link) for link in project.links}

    def take_users_own(self, link: Link, objects: Mapping[Unit, bytes]) -> None:
        """Cache the user's file as the stock link, if their own LTO made it from these objects."""
        journal = Journal(self._replay.home)
        entry = journal.find(link.path) if link.call.command.asks_for_lto else None
        if not (entry and entry.code and entry.is_stock and objects.keys() >= set(link.units)):
            return
        made = [*map(Unit.output, link.units)]
        made += filter(None, (inputs.input_file(link.call, each) for each in self._others[link]))
        if all(os.path.exists(path) and os.path.getctime(path) < entry.started for path in made):
            self._cache.put(self._key(link, STOCK, objects), Path(link.path).read_bytes())

    def link(self, order: LinkOrder, output: Path, deadline: Deadline, rank: int) -> None:
        """Link the ordered file at ``output``, or raise Rejected."""
        link, choices = order.link, order.request.recipe
        has_lto = choices.generates_code or link.call.command.asks_for_lto
        is_slow = has_lto and order.extras == LinkExtras()
        key = (
            self._key(link, choices, order.objects, order.request.lto_objects) if is_slow else None
        )
        if key and (kept := self._cache.get(key)):
            with STARTING:
                output.write_bytes(kept)
            return output.chmod(0o755)
        folder = self._replay.new_folder()
        try:
            commands = self._commands(order, output, folder)
            with self._cores.take(rank=rank):
                messages = self._replay.run(link.call, commands, deadline, order.limits).messages
            command.check(order.request, str(output), messages)
        except Unfit as unfit:
            name, cause = choices.name_of(unfit.choice), str(unfit).partition("\n")[0]
            raise Rejected(
                BUILD_FAILED, f"cannot have {name}, as {cause or unfit.reason}"
            ) from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        if key:
            self._cache.put(key, output.read_bytes())

    def _commands(self, order: LinkOrder, output: Path, folder: Path) -> list[list[str]]:
        link, extras = order.link, order.extras
        replaced = self._others[link] | _lay_out(link, order.objects, folder)
        command.prepare(str(folder))
        *first, step = command.commands(order.request, replaced, str(output), str(folder))
        step = [*side_files.redirected(step, link.call.folder, str(folder)), *extras.flags]
        step = [word for word in step if not (extras.keep_symbols and word in _STRIPPING)]
        if link.call.compiler.family == GCC:
            step = [f"-flto={self._cores.count}" if w == "-flto=auto" else w for w in step]
        return [*first, step]

    def _key(
        self,
        link: Link,
        choices: Recipe,
        objects: Mapping[Unit, bytes],
        lto_objects: Sequence[LtoObject] = (),
    ) -> Key:
        call, contents = link.call, (digests.of_bytes(objects[unit]).hex() for unit in link.units)
        words = call.compiler.identity, call.folder, *call.command.words, choices.text
        read = (os.path.basename(os.path.dirname(each.profile)) for each in lto_objects)
        return "link", *words, self._named[link], *contents, *read

    def _copy_other_inputs(self, link: Link) -> dict[Argument, str]:
        """Copy the objects and archives that smartcc did not make, as the user may rebuild them."""
        copies = {}
        for argument in link.call.command.arguments:
            path = None if argument in link.parts else inputs.input_file(link.call, argument)
            start = inputs.first_bytes(path) if path and mirror.is_copied(path) else b""
            if (
                path
                and argument.name in ("", "-l")
                and (elf.is_object(start) or start.startswith(archive.MAGIC))
            ):
                copies[argument] = str(shutil.copy(path, self._replay.new_folder()))
        return copies

    def _named_files(self, link: Link) -> str:
        """A digest of all else that the link reads: other objects, members, scripts and lists."""
        call, ours = link.call, {each.found_at for each in self._project.links}
        facts = [digests.of_files("", [*self._others[link].values()])]
        for argument in call.command.arguments:
            if isinstance(part := link.parts.get(argument), Archive):
                members = enumerate(archive.members(part.path))
                facts += (digests.of_bytes(m[1]).hex() for at, m in members if at not in part.units)
            elif not part and argument not in self._others[link]:
                paths = map(call.resolve, _WORD.findall(argument.value))
                files = [path for path in paths if path not in ours and os.path.isfile(path)]
                facts += (stamp(path) for path in files if path != link.path)
        return digests.of_words(tuple(facts))


def _lay_out(link: Link, objects: Mapping[Unit, bytes], folder: Path) -> dict[Argument, str]:
    """Write a link's objects and archives into the folder, and return their paths.

    Each input keeps its name, by which a linker script or --exclude-libs may know it.
    """
    replaced = {}
    for number, (argument, part) in enumerate(link.parts.items()):
        (place := folder / str(number)).mkdir()
        if isinstance(part, Archive):
            contents = {at: objects[unit] for at, unit in part.units.items()}
            archive.rewrite(part.path, contents, path := place / part.path.name)
        else:
            name = f"{Path(argument.value).stem}.o" if part.call is link.call else argument.value
            (path := place / os.path.basename(name)).write_bytes(objects[part])
        replaced[argument] = str(path)
    return replaced
