"""The allocators that an executable's link can be given, and which executables may have one.

A workload shows only that another allocator suits the paths that it takes. So the program and every
library that it loads must show, by their symbols, that no path depends on the C library's.
"""

from __future__ import annotations

import os

from smartcc.analysis.features.library import NEW_AND_DELETE
from smartcc.link import inputs
from smartcc.toolchain import elf, files, machine_code
from smartcc.toolchain.unit import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# Each of these has a file of its name in share/runtime, and sets up that library or else glibc.
ON_HUGE_PAGES = {"huge_pages": "", "mimalloc_huge_pages": "mimalloc"}
# Each library, and the Debian package that has it.
LIBRARIES = {
    "mimalloc": ("libmimalloc.so", "libmimalloc-dev"),
    "jemalloc": ("libjemalloc.so", "libjemalloc-dev"),
    "tcmalloc": ("libtcmalloc_minimal.so", "libgoogle-perftools-dev"),
}
_NO_DYNAMIC_PROGRAM = ("-shared", "--shared", "-r", "-static", "--static", "-nostdlib", "-nolibc")
_ALLOCATING = {"malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "strdup"}
# If one of these stayed the C library's, its blocks would reach the other allocator's free.
_FAMILY = {"free", "memalign", "valloc", "pvalloc", "cfree", "malloc_usable_size", *_ALLOCATING}
_FAMILY -= {"strdup"}
_STANDARD = ("ld-linux", "libc.so", "libm.so", "libgcc_s.so", "libstdc++.so", "libpthread.so")
_CXX_LIBRARY = "libstdc++.so"
_BRINGING_THEIR_OWN = ("alloc", "san.so", "clang_rt", "libhoard", "libefence", "libduma", "scudo")
# The starts of imported names that rule out any change, each with the rest of a sentence.
_FOR_ANY = {
    ("mallopt", "mallinfo", "malloc_info", "malloc_stats", "mcheck", "mtrace", "sbrk"): (
        "works only on the C library's heap"
    ),
    ("setrlimit", "prlimit", "mlockall"): "may limit or lock the memory that an allocator reserves",
}
# And those that rule out another library.
_FOR_A_LIBRARY = {
    ("__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_free", "__libc_memalign"): (
        "works only on the C library's heap"
    ),
    ("dlopen", "dlmopen"): "may load a plug-in that is bound to another allocator",
    ("prctl", "syscall", "seccomp"): "may forbid the system calls that an allocator makes",
}


class Executable:
    """A linked file and the libraries that it loads. ``listing`` is what ``ldd`` prints for it."""

    def __init__(self, link: Call, content: bytes, listing: bytes) -> None:
        self._link, self._parts = link, {"it": content}
        self.libraries = dict(_loaded(link, listing))
        for name, path in self.libraries.items():
            if path and not name.startswith(_STANDARD):
                self._parts[name] = files.content(path)

    def obstacle(self, name: str, library: bytes = b"") -> str:
        """Why it may not have this allocator, whose ``library`` has this content; else empty."""
        words = self._link.command.words
        if any(word in _NO_DYNAMIC_PROGRAM for word in words) or "libc.so.6" not in self.libraries:
            return "it is no dynamically linked glibc executable"
        if any(word.startswith("-fsanitize=") for word in words):
            return "it has a sanitizer"
        for each, path in self.libraries.items():
            if not path or any(mark in each for mark in _BRINGING_THEIR_OWN):
                return f"it links {each}" + ", which cannot be found" * (not path)
        rules = _FOR_ANY | (_FOR_A_LIBRARY if library_of(name) else {})
        lacking = _FAMILY - machine_code.defined(library) if library else set()
        for owner, content in self._parts.items():
            for symbol in sorted(machine_code.defined(content)):
                if symbol in _FAMILY or _replaces_new(symbol):
                    return f"{owner} defines {symbol}"
            for symbol in sorted(machine_code.imported(content)):
                for starts, why in rules.items():
                    if symbol.startswith(starts):
                        return f"{owner} calls {symbol}, which {why}"
                if symbol in lacking:
                    return f"{owner} calls {symbol}, which {name} lacks"
        return ""


def library_words(name: str, loaded: Iterable[str]) -> list[str]:
    """They go before the user's own, so that the library comes before the C library.

    The C++ library comes first of all: mimalloc's own ``new`` aborts where that one throws.
    """
    if not (library := library_of(name)):
        return []
    first = "-lstdc++," * any(each.startswith(_CXX_LIBRARY) for each in loaded)
    return [f"-Wl,--push-state,--no-as-needed,-Bdynamic,{first}-l:{library},--pop-state"]


def library_of(name: str) -> str:
    """Its file; empty for the C library's own allocator."""
    library = ON_HUGE_PAGES.get(name, name)
    return library and LIBRARIES[library][0]


def allocates(content: bytes) -> bool:
    """Whether a linked file asks for memory itself."""
    imported = machine_code.imported(content)
    return any(name in _ALLOCATING or name.startswith(NEW_AND_DELETE) for name in imported)


def _replaces_new(symbol: str) -> bool:
    """Placement new is an inline function of any program."""
    return symbol.startswith(NEW_AND_DELETE) and not symbol.endswith(("mPv", "jPv", "PvS_"))


def _loaded(link: Call, listing: bytes) -> Iterator[tuple[str, str]]:
    """Each library's name and path. One that the loader finds only later may be the link's own."""
    named = filter(None, (inputs.input_file(link, each) for each in link.command.arguments))
    own = {os.path.basename(path).partition(".so")[0]: path for path in named if ".so" in path}
    for line in os.fsdecode(listing).splitlines():
        name, is_named, place = line.strip().rpartition(" (0x")[0].partition(" => ")
        if line.endswith(" => not found"):
            name = os.path.basename(line.strip().partition(" => ")[0])
            path = own.get(name.partition(".so")[0], "")
            yield name, path
            for needed in elf.needed(files.content(path)) if path else ():
                if not needed.startswith(_STANDARD) and os.fsencode(needed) not in listing:
                    yield needed, own.get(needed.partition(".so")[0], "")
        elif is_named or "/" in name:
            yield os.path.basename(name), os.path.join(link.folder, place or name)
