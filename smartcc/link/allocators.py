"""The allocators that can be linked into an executable, and which executables may have one.

A workload shows only that another allocator suits the code paths that it runs. So the symbols of
the program, and of every library that it loads, must show that no path depends on the C library's
allocator.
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

# Each key names a source file in share/runtime. It puts the library in the value on huge pages, or
# glibc's allocator if the value is empty.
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
_LIBRARIES_WITH_AN_ALLOCATOR = (
    "alloc",
    "san.so",
    "clang_rt",
    "libhoard",
    "libefence",
    "libduma",
    "scudo",
)
# Importing a name with one of these prefixes rules out every allocator. The value explains why.
_FOR_ANY = {
    ("mallopt", "mallinfo", "malloc_info", "malloc_stats", "mcheck", "mtrace", "sbrk"): (
        "works only on the C library's heap"
    ),
    ("setrlimit", "prlimit", "mlockall"): "may limit or lock the memory that an allocator reserves",
}
# These prefixes rule out only the allocators that are separate libraries.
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
        """Return why the executable may not have this allocator, or "" if it may.

        ``library`` is the content of the allocator's shared library.
        """
        words = self._link.command.words
        if any(word in _NO_DYNAMIC_PROGRAM for word in words) or "libc.so.6" not in self.libraries:
            return "it is no dynamically linked glibc executable"
        if any(word.startswith("-fsanitize=") for word in words):
            return "it has a sanitizer"
        for each, path in self.libraries.items():
            if not path or any(mark in each for mark in _LIBRARIES_WITH_AN_ALLOCATOR):
                return f"it links {each}" if path else f"it links {each}, which cannot be found"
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
    """Return the options that link the allocator's library.

    They go before the user's own, so that it comes before the C library. The C++ library comes
    first of all, because mimalloc's own ``new`` aborts where the standard one throws.
    """
    if not (library := library_of(name)):
        return []
    first = "-lstdc++," if any(each.startswith(_CXX_LIBRARY) for each in loaded) else ""
    return [f"-Wl,--push-state,--no-as-needed,-Bdynamic,{first}-l:{library},--pop-state"]


def library_of(name: str) -> str:
    """Return the file name of the allocator's library, or "" if it uses the C library's."""
    library = ON_HUGE_PAGES.get(name, name)
    return library and LIBRARIES[library][0]


def allocates(content: bytes) -> bool:
    """Return whether a linked file calls an allocation function itself."""
    imported = machine_code.imported(content)
    return any(name in _ALLOCATING or name.startswith(NEW_AND_DELETE) for name in imported)


def _replaces_new(symbol: str) -> bool:
    """Return whether defining this symbol replaces ``operator new`` or ``operator delete``.

    The placement forms do not count, because they are inline functions that any program may have.
    """
    return symbol.startswith(NEW_AND_DELETE) and not symbol.endswith(("mPv", "jPv", "PvS_"))


def _loaded(link: Call, listing: bytes) -> Iterator[tuple[str, str]]:
    """Yield the name and path of each library in ``ldd``'s listing.

    A library that the loader cannot find yet is looked for among the link's own inputs.
    """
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
