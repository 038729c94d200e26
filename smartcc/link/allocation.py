"""The rules for linking another allocator, which must be installed and must suit the program."""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools, target_of
from smartcc.link import allocators, small_blocks
from smartcc.link.request import LinkRequest, Unfit
from smartcc.store.file_store import stamp, write_whole
from smartcc.store.home import shared
from smartcc.toolchain import elf, files, knobs, machine_code, probes, reasons
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.unit import Call

# The results of ``_checked`` are cached, because a search asks again for every link.
_fit: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}


def program(link: Call, output: str, tools: Tools) -> allocators.Executable:
    """Read the executable at ``output``, which was linked with the C library's allocator."""
    content = files.content(path := link.resolve(output))
    listing = tools.scratch.run(["ldd", path]).stdout if allocators.needs_listing(content) else b""
    return allocators.Executable(link, content, listing, tools.memo)


def words(link: LinkRequest) -> list[str]:
    """Return the link's words for the allocator, led by smartcc's own object if there is one."""
    call, name, tools = link.call, link.recipe.settings[knobs.MALLOC], link.tools
    if link.plain:
        if (key := (link.plain, stamp(link.plain), name)) not in _fit:
            _fit[key] = _checked(call, link.plain, name, tools)
        objects, loaded = _fit[key]
    else:  # the output cannot be checked: it may already have the allocator, or be gone
        output = call.resolve(call.command.outputs()[0])
        objects = _required(call.compiler, name, tools)[0]
        loaded = elf.needed(files.content(output)) if os.path.isfile(output) else []
    link.runtime |= dict.fromkeys(objects, shared("runtime", f"{name}.c"))
    return [*objects, *allocators.library_words(name, loaded)]


def _checked(call: Call, plain: str, name: str, tools: Tools) -> tuple[list[str], list[str]]:
    linked = program(call, plain, tools)
    if not (obstacle := linked.obstacle(name)):
        objects, library = _required(call.compiler, name, tools)
        if name == knobs.SMALL_BLOCKS:
            obstacle = linked.obstacle(name, calls=machine_code.imported(files.content(objects[0])))
        elif library:
            obstacle = linked.obstacle(name, files.content(library))
    if obstacle:
        raise Unfit(knobs.MALLOC, reasons.OWN_ALLOCATOR, obstacle)
    return objects, list(linked.libraries)


def _required(compiler: Compiler, name: str, tools: Tools) -> tuple[list[str], str]:
    if (found := installed(compiler, name, tools)) is None:
        cause = "it is not installed, or does not work here; see `smartcc doctor`"
        raise Unfit(knobs.MALLOC, reasons.NO_ALLOCATOR, cause)
    return found


def installed(compiler: Compiler, name: str, tools: Tools) -> tuple[list[str], str] | None:
    """Return the allocator's runtime objects and its library, either of which may be empty.

    Return None unless they exist and a small program linked with them has run on this machine.
    """
    if name == knobs.SMALL_BLOCKS:
        return small_blocks.runtime(compiler, tools)
    start, key = [compiler.path, *target_of(compiler)], ("allocator", compiler.identity, name)
    objects = [_runtime_object(start, name, key, tools)] if name in allocators.ON_HUGE_PAGES else []
    if library := allocators.library_of(name):
        library = os.fsdecode(
            tools.scratch.run([*start, f"-print-file-name={library}"]).stdout
        ).strip()
    parts = [*objects, library] if library else [*objects]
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
