"""What gives a link another allocator, where that is installed and the program can take it."""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools, target_of
from smartcc.kd.file_store import stamp, write_whole
from smartcc.kd.home import shared
from smartcc.linking import allocators
from smartcc.toolchain import elf, files, probes
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.unit import Call

_NOT_INSTALLED = "it is not installed; see `smartcc doctor`"


class Unfit(Exception):
    """Why a link goes without the allocator, as a clause."""


class Missing(Unfit):
    pass


def program(link: Call, output: str, tools: Tools) -> allocators.Executable:
    """``output`` is what the link makes with the C library's allocator."""
    path = link.resolve(output)
    return allocators.Executable(link, files.content(path), tools.scratch.run(["ldd", path]).stdout)


def words(link: Call, output: str, name: str, tools: Tools) -> list[str]:
    """An object of smartcc's own comes first, if there is one. Raises Unfit."""
    linked = program(link, output, tools)
    if obstacle := linked.obstacle(name):
        raise Unfit(obstacle)
    if (found := installed(link.compiler, name, tools)) is None:
        raise Missing(_NOT_INSTALLED)
    objects, library = found
    if library and (obstacle := linked.obstacle(name, files.content(library))):
        raise Unfit(obstacle)
    return [*objects, *allocators.library_words(name, linked.libraries)]


def as_linked(link: Call, name: str, tools: Tools) -> list[str]:
    """The same for a verb that describes a link, whose output may have the allocator or be gone."""
    if (found := installed(link.compiler, name, tools)) is None:
        raise Missing(_NOT_INSTALLED)
    output = link.resolve(link.command.outputs()[0])
    needed = elf.needed(files.content(output)) if os.path.isfile(output) else []
    return [*found[0], *allocators.library_words(name, needed)]


def installed(compiler: Compiler, name: str, tools: Tools) -> tuple[list[str], str] | None:
    """smartcc's object for it and its library, each if it has one, once they have run here."""
    start, key = [compiler.path, *target_of(compiler)], ("allocator", compiler.identity, name)
    objects = [_runtime_object(start, name, key, tools)] if name in allocators.ON_HUGE_PAGES else []
    if library := allocators.library_of(name):
        library = os.fsdecode(
            tools.scratch.run([*start, f"-print-file-name={library}"]).stdout
        ).strip()
    parts = [*objects, *[library] * bool(library)]
    if not all(found := [stamp(file) if os.path.isabs(file) else "" for file in parts]):
        return None
    if not tools.memo.get(runs := (*key, *start, *found)):
        source, empty = tools.scratch.path("empty.c"), tools.scratch.path("empty")
        write_whole(source, probes.PROGRAM)
        link = [*start, "-Wl,--no-as-needed", *parts, source, "-o", empty]
        if tools.scratch.run_all([link, [empty]]).status:
            return None
        tools.memo.put(runs, True)
    return objects, library


def _runtime_object(start: list[str], name: str, key: tuple[str, ...], tools: Tools) -> str:
    source = shared("runtime", f"{name}.c")
    path = os.path.join(tools.memo.folder_for((*key, *start, stamp(source))), f"{name}.o")
    if not os.path.exists(path):
        made = tools.scratch.path(f"{name}.o")
        command = [*start, *probes.RUNTIME_FLAGS, "-c", "-x", "c", source, "-o", made]
        if not tools.scratch.run(command).status:
            write_whole(path, files.content(made))
    return path
