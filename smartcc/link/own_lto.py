"""Machine code for the objects of a build's own ``-flto``, which no other compiler can read."""

from __future__ import annotations

from smartcc.commands.scratch import Scratch
from smartcc.errors import complaint
from smartcc.link import bitcode
from smartcc.toolchain import elf, files, options, second_compilers
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Call

GCC_SECTIONS = ".gnu.lto_"
_FROM_BYTECODE = ("-flto", "-flto-partition=none", "-r", "-nostdlib", "-flinker-output=nolto-rel")
_FROM_BITCODE = ("-fPIC", "-Qunused-arguments", "-c", "-x", "ir")


def is_bytecode(content: bytes) -> bool:
    return content.startswith(bitcode.MAGIC) or (
        elf.is_object(content)
        and any(each.name.startswith(GCC_SECTIONS) for each in elf.sections(content))
    )


def machine_code(content: bytes, call: Call, scratch: Scratch) -> bytes:
    """The object as it is, or as the compiler of this call generates it alone."""
    if not is_bytecode(content):
        return content
    given, made = scratch.path("bytecode.o"), scratch.path("generated.o")
    with open(given, "wb") as file:
        file.write(content)
    chosen = call.command.having(options.CODE, options.OTHER)
    words = [word for each in chosen if each.words[0][:2] in ("-f", "-m") for word in each.words]
    words = second_compilers.without_lto([*call.command.target_words(), *words])
    # gcc's bytecode records its level, and clang's LTO takes 2 unless told.
    how = _FROM_BYTECODE if call.compiler.family == GCC else ("-O2", *_FROM_BITCODE)
    commands = [[call.compiler.path, *words, "-w", *how, given, "-o", made]]
    # The constructor of clang's LTO object is known by the source's name, which gcc forgets here.
    names = [each.name for each in elf.symbols(content) if each.kind == elf.FILE]
    commands += (["objcopy", f"--add-symbol={name}=0,file,local", made] for name in names[:1])
    result = scratch.run_all(commands)
    if result.status:
        raise ChildProcessError(f"an LTO object gives no machine code{complaint(result.stderr)}")
    return files.content(made)
