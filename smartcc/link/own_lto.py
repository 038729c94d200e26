"""Generates machine code from a build's own ``-flto`` objects, for a second compiler to link."""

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
    """Compile an object of bytecode to machine code, by itself and with this call's compiler.

    Any other object is returned unchanged.
    """
    if not is_bytecode(content):
        return content
    given, made = scratch.path("bytecode.o"), scratch.path("generated.o")
    with open(given, "wb") as file:
        file.write(content)
    chosen = call.command.having(options.CODE, options.OTHER)
    words = [word for each in chosen if each.words[0][:2] in ("-f", "-m") for word in each.words]
    words = second_compilers.without_lto([*call.command.target_words(), *words])
    # gcc's bytecode records its optimisation level, and clang's LTO defaults to -O2.
    how = _FROM_BYTECODE if call.compiler.family == GCC else ("-O2", *_FROM_BITCODE)
    commands = [[call.compiler.path, *words, "-w", *how, given, "-o", made]]
    # clang names a constructor after the source file, so restore that name, which gcc drops here.
    names = [each.name for each in elf.symbols(content) if each.kind == elf.FILE]
    commands += (["objcopy", f"--add-symbol={name}=0,file,local", made] for name in names[:1])
    result = scratch.run_all(commands)
    if result.status:
        raise ChildProcessError(f"an LTO object gives no machine code{complaint(result.stderr)}")
    return files.content(made)
