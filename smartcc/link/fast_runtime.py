"""Builds the objects of the C library's fast paths, once for each compiler."""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools, target_of
from smartcc.errors import complaint
from smartcc.link import archive
from smartcc.link.request import Unfit
from smartcc.store.file_store import stamp, write_whole
from smartcc.store.home import shared
from smartcc.toolchain import elf, files, knobs, machine_code, probes, reasons
from smartcc.toolchain.compiler import Compiler

FROM_CHARS, TO_CHARS = "from_chars", "to_chars"
# Each of these is the symbol of libstdc++'s function for double.
_CONVERSIONS = {
    FROM_CHARS: "_ZSt10from_charsPKcS0_RdSt12chars_format",
    TO_CHARS: "_ZSt8to_charsPcS_dSt12chars_formati",
}
# Before libstdc++ 12 they call more than this, and need the C++ library at run time.
_CONVERSIONS_MAY_CALL = frozenset(
    """
    abort memchr memcmp memcpy memmove memset strlen __assert_fail __stack_chk_fail __memcpy_chk
    __memmove_chk __memset_chk _GLOBAL_OFFSET_TABLE_
    """.split()
)
PREFIX = "__smartcc_"
# A compiler's own default for _FORTIFY_SOURCE would only add checks to copies of known size.
_FLAGS = (*probes.RUNTIME_FLAGS, "-std=gnu11", "-fno-plt", "-U_FORTIFY_SOURCE")


class Runtime:
    """The objects for one compiler. If they cannot be made, Unfit is raised."""

    def __init__(self, compiler: Compiler, tools: Tools) -> None:
        self._tools, self._start = tools, [compiler.path, *target_of(compiler)]
        self._key = ("fast paths", compiler.identity, *self._start)
        self._library = self._find_library()
        self._key += (stamp(self._library), stamp(shared("runtime", "fast_paths.h")))

    def compiled(self, name: str, group: str = "", flags: tuple[str, ...] = ()) -> str:
        """Return the object of share/runtime/fast_NAME.c, with the wrappers of this group."""
        source = shared("runtime", f"fast_{name}.c")
        path = self._place(f"fast_{group or name}.o", stamp(source), *flags)
        if not os.path.exists(path):
            made = self._tools.scratch.path("fast.o")
            chosen = [f"-DWRAP_{group}", f"-DGROUP={group}"] if group else []
            self._run([*self._start, *_FLAGS, *flags, *chosen, "-c", "-x", "c", source, "-o", made])
            write_whole(path, files.content(made))
        return path

    def conversion(self, name: str) -> str:
        """Return an object with one conversion from libstdc++.a, under a name of smartcc's own."""
        if not os.path.exists(path := self._place(f"{name}.o")):
            content, entry = self._extract(name), _CONVERSIONS[name]
            if machine_code.imported(content) - {""} - _CONVERSIONS_MAY_CALL:
                raise unfit(f"this libstdc++'s {name} cannot stand alone; they need version 12")
            names = {
                at: PREFIX + name + ("" if symbol.name == entry else symbol.name)
                for at, symbol in enumerate(elf.symbols(content))
                if symbol.binding != elf.LOCAL and symbol.section != elf.UNDEFINED
            }
            write_whole(path, elf.with_hidden_names(content, names))
        return path

    def _extract(self, name: str) -> bytes:
        """Return the conversion's member of the archive, without the code that it does not use."""
        try:
            member = dict(archive.members(self._library))[f"floating_{name}.o"]
        except (KeyError, ValueError):
            raise unfit(f"{self._library} has no {name} for floats") from None
        whole, used = self._tools.scratch.path("whole.o"), self._tools.scratch.path("used.o")
        write_whole(whole, member)
        only_used = f"-Wl,--gc-sections,--force-group-allocation,-S,-u,{_CONVERSIONS[name]}"
        self._run([*self._start, "-r", "-nostdlib", only_used, whole, "-o", used])
        # The code that is gone leaves its undefined symbols, which would bring in the C++ library.
        # The names of its own static functions are kept, for profilers.
        self._run(["objcopy", "--strip-unneeded", "--wildcard", "-K", "_ZN12_GLOBAL__N_*", used])
        return files.content(used)

    def _find_library(self) -> str:
        if not stamp(path := self._tools.memo.get(self._key) or ""):
            printed = self._tools.scratch.run([*self._start, "-print-file-name=libstdc++.a"]).stdout
            if not (os.path.isabs(path := os.fsdecode(printed).strip()) and stamp(path)):
                raise unfit("libstdc++.a is not installed; it comes with g++")
            self._tools.memo.put(self._key, path)
        return path

    def _place(self, name: str, *basis: str) -> str:
        return os.path.join(self._tools.memo.folder_for((*self._key, *basis)), name)

    def _run(self, command: list[str]) -> None:
        if (result := self._tools.scratch.run(command)).status:
            name = os.path.basename(command[0])
            raise unfit(f"{name} could not build them{complaint(result.stderr)}")


def unfit(cause: str) -> Unfit:
    return Unfit(knobs.FAST_PATHS, reasons.NO_FAST_PATHS, cause)
