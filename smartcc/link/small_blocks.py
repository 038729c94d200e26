"""Builds the object that sends a program's small blocks to mimalloc.

The object holds mimalloc where its archive is installed. Otherwise it loads the shared library.
"""

from __future__ import annotations

import os
import resource

from smartcc.commands.tools import Tools, target_of
from smartcc.store.file_store import stamp, write_whole
from smartcc.store.home import shared
from smartcc.toolchain import elf, files, knobs, probes
from smartcc.toolchain.compiler import Compiler

EXPORTED = ("malloc", "calloc", "realloc", "free", "malloc_usable_size", "prctl", "syscall")
_SHARED, _STATIC = "libmimalloc.so", ("mimalloc.o", "libmimalloc.a")
_LOADERS_CACHE = "/etc/ld.so.cache"
_TURNING_IT_OFF = ("LD_PRELOAD", "MALLOC_PERTURB_", "MALLOC_CHECK_", "GLIBC_TUNABLES")
_NOTE = b'"description":"smartcc: small blocks","soname":["'
# This succeeds only if mimalloc takes over: the C library has no block of 16 usable bytes.
_PROBE = b"""
#include <malloc.h>
int main(void) {
    for (int i = 0; i < 100000; i++) if (malloc_usable_size(malloc(1)) == 16) return 0;
    return 1;
}
"""
_AS_ASSEMBLY = b"""/* smartcc's mimalloc_small.c, compiled. It sends small blocks to mimalloc. */
#if defined __%s__ && defined __LP64__ && defined __linux__
#include <features.h>
#endif
#if defined __GLIBC__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234
%s
#elif defined __ELF__
.section .note.GNU-stack, "", %%progbits
#endif
"""


def runtime(compiler: Compiler, tools: Tools) -> tuple[list[str], str] | None:
    """Return the object, and the name of the library that it loads or "" if it holds mimalloc.

    Return None unless a small program linked with the object has run on this machine.
    """
    start = [compiler.path, *target_of(compiler)]
    for origin in _installed(compiler, start, tools):
        key = (knobs.SMALL_BLOCKS, compiler.identity, *start, origin, stamp(origin))
        folder = tools.memo.folder_for((*key, stamp(_source())))
        path = os.path.join(folder, f"{knobs.SMALL_BLOCKS}.o")
        library = _library_name(origin)
        # A failure is remembered too, with what decides whether the small program can succeed.
        failed = (path, os.environ.get("LD_LIBRARY_PATH", ""), stamp(_LOADERS_CACHE), *_limits())
        if os.path.exists(path):
            return [path], library
        if not tools.memo.get(failed):
            if _build(start, origin, library, path, tools):
                return [path], library
            tools.memo.put(failed, True)
    return None


def as_assembly(compiler: Compiler, tools: Tools) -> bytes:
    """Return the runtime for a build without smartcc, or b"" if no shared mimalloc is installed.

    Unlike C, assembly does not depend on the build's options. Unlike an object, it can be empty
    for another processor or C library.
    """
    start = [compiler.path, *target_of(compiler)]
    library = next(filter(None, map(_library_name, _installed(compiler, start, tools))), "")
    made = library and tools.scratch.run([*start, *_compiling(library), "-S", "-o", "-"])
    if not made or made.status:
        return b""
    code = b"".join(line for line in made.stdout.splitlines(True) if not line.startswith(b"#"))
    return _AS_ASSEMBLY % (os.uname().machine.encode(), code)


def library_loaded_by(content: bytes) -> str:
    """Return the shared library that a linked file loads for its small blocks, or ""."""
    notes = (each.read(content) for each in elf.sections(content) if each.name == ".note.dlopen")
    return b"".join(notes).partition(_NOTE)[2].partition(b'"')[0].decode()


def _source() -> str:
    return shared("runtime", f"{knobs.SMALL_BLOCKS}.c")


def _compiling(library: str) -> list[str]:
    flags = [*probes.RUNTIME_FLAGS, "-fno-plt", "-fno-builtin-malloc", "-fno-stack-protector"]
    return [*flags, *([f'-DSMARTCC_LIBRARY="{library}"'] if library else []), "-x", "c", _source()]


def _library_name(path: str) -> str:
    """Return the name by which a shared library is loaded, or "" for a static one."""
    name = os.path.basename(path)
    return ".".join(name.split(".")[:3]) if ".so" in name else ""


def _limits() -> list[str]:
    return [str(resource.getrlimit(each)) for each in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]


def _installed(compiler: Compiler, start: list[str], tools: Tools) -> list[str]:
    """Return mimalloc's files, with the static ones first.

    The compiler is asked again only if there were none, or after a library has been installed.
    """
    key = ("mimalloc's folders", compiler.identity, *start, os.environ.get("LIBRARY_PATH", ""))
    key += (stamp(_LOADERS_CACHE),)
    if not (found := _files_in(tools.memo.get(key) or [])):
        asked = ([*start, f"-print-file-name={name}"] for name in (*_STATIC, _SHARED))
        told = (os.fsdecode(tools.scratch.run(each).stdout).strip() for each in asked)
        folders = [os.path.dirname(path) for path in told if os.path.isabs(path)]
        tools.memo.put(key, folders)
        found = _files_in(folders)
    return found


def _files_in(folders: list[str]) -> list[str]:
    static, dynamic = [], []
    for folder in filter(os.path.isdir, dict.fromkeys(folders)):
        # mimalloc's own installer puts the static files in a folder that is named for its version.
        versions = sorted(n for n in os.listdir(folder) if n.startswith("mimalloc-"))
        static += [os.path.join(folder, v, name) for v in ("", *versions[::-1]) for name in _STATIC]
        dynamic.append(os.path.join(folder, _SHARED))
    return [os.path.realpath(path) for path in static + dynamic if stamp(path)]


def _build(start: list[str], origin: str, library: str, path: str, tools: Tools) -> bool:
    """Write the object to ``path`` if it works, and return whether it does."""
    scratch = tools.scratch
    made, source, probe = (scratch.path(each) for each in ("small.o", "probe.c", "probe"))
    if scratch.run([*start, *_compiling(library), "-c", "-o", made]).status:
        return False
    if not library and not (made := _with_mimalloc(start, made, origin, tools)):
        return False
    write_whole(source, _PROBE)
    unset = (f"--unset={name}" for name in _TURNING_IT_OFF)  # the build may be running with them
    steps = [[*start, made, "-x", "c", source, "-o", probe], ["env", *unset, probe]]
    if scratch.run_all(steps).status:
        return False
    write_whole(path, files.content(made))
    return True


def _with_mimalloc(start: list[str], ours: str, origin: str, tools: Tools) -> str:
    """Return an object that joins ours with mimalloc's code, or "" if none can be made.

    mimalloc's own ``malloc``, ``new`` and the like become private. Its constructor runs before the
    program's and its destructor not at all, so that the program's keep their order.
    """
    theirs, joined = tools.scratch.path("theirs.o"), tools.scratch.path("joined.o")
    join = [*start, "-r", "-nostdlib"]
    whole = ["-Wl,--whole-archive", origin, "-Wl,--no-whole-archive"]
    if tools.scratch.run([*join, *whole, "-o", theirs]).status:
        return ""
    arrays = (each for each in elf.sections(files.content(theirs)) if each.kind == elf.INIT_ARRAY)
    edits = [f"--rename-section={each.name}=.preinit_array" for each in arrays]
    edits += ["--wildcard", "--keep-global-symbol=mi_*", "--remove-section=.fini_array*"]
    steps = [
        ["objcopy", "--strip-debug", *edits, theirs],
        [*join, theirs, ours, "-o", joined],
        ["objcopy", *(f"--keep-global-symbol={name}" for name in EXPORTED), joined],
    ]
    return "" if tools.scratch.run_all(steps).status else joined
