"""The allocators that can be linked into an executable, and which executables may have one.

A workload shows only that another allocator suits the code paths that it runs. So the symbols of
the program, and of every library that it loads, must show that no path depends on the C library's
allocator.
"""

from __future__ import annotations

import os

from smartcc.analysis.features.library import NEW_AND_DELETE
from smartcc.link import inputs, linker_options, small_blocks
from smartcc.store.file_store import stamp
from smartcc.toolchain import elf, files, knobs, machine_code
from smartcc.toolchain.unit import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from smartcc.store.file_store import Memo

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
_WRAPPING = linker_options.OptionNames("wr|ap defs|ym")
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
_ON_THE_HEAP = "works only on the C library's heap"
# Importing a name with one of these prefixes rules out every allocator. The value explains why.
_FOR_ANY = {
    ("mallopt", "mallinfo", "malloc_info", "malloc_stats", "mcheck", "mtrace"): _ON_THE_HEAP,
    ("setrlimit", "prlimit", "mlockall"): "may limit or lock the memory that an allocator reserves",
}
# These rule out each allocator that replaces free.
_FOR_ANOTHER_FREE = {
    ("__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_free", "__libc_memalign"): (
        _ON_THE_HEAP
    ),
    ("dlmopen",): "loads code with a C library of its own, which cannot free these blocks",
}
# These rule out each allocator that takes over blocks of every size.
_FOR_THE_WHOLE_HEAP = {("sbrk",): _ON_THE_HEAP}
# These rule out only the allocators that are ordinary dependencies of the program.
_FOR_A_LIBRARY = {
    ("dlopen",): "may load a plug-in that is bound to another allocator",
    ("prctl", "syscall", "seccomp"): "may forbid the system calls that an allocator makes",
}
_TELLING = tuple(
    prefix
    for rules in (_FOR_ANY, _FOR_ANOTHER_FREE, _FOR_THE_WHOLE_HEAP, _FOR_A_LIBRARY)
    for prefixes in rules
    for prefix in prefixes
)


class Executable:
    """A linked file and the libraries that it loads.

    ``listing`` is what ``ldd`` prints for it, and may be empty unless ``needs_listing``. What is
    read from the libraries is kept in ``memo``.
    """

    def __init__(
        self, link: Call, content: bytes, listing: bytes, memo: Memo | None = None
    ) -> None:
        self._link, self._parts = link, {"it": _symbols(content)}
        standard = () if listing else filter(_is_standard, elf.needed(content))
        self.libraries = dict(_loaded(link, listing)) | {name: name for name in standard}
        for name, path in self.libraries.items():
            if path and not _is_standard(name):
                self._parts[name] = _library_symbols(path, memo)

    def obstacle(self, name: str, library: bytes = b"", calls: Collection[str] = ()) -> str:
        """Return why the executable may not have this allocator, or "" if it may.

        ``library`` is the content of the allocator's shared library. ``calls`` are the functions
        that smartcc's own object calls, which must be the C library's.
        """
        words, is_whole = self._link.command.words, name != knobs.SMALL_BLOCKS
        if any(word in _NO_DYNAMIC_PROGRAM for word in words) or "libc.so.6" not in self.libraries:
            return "it is no dynamically linked glibc executable"
        if any(word.startswith("-fsanitize=") for word in words):
            return "it has a sanitizer"
        for each, path in self.libraries.items():
            if not path:
                return f"it links {each}, which cannot be found"
            if is_whole and any(mark in each for mark in _LIBRARIES_WITH_AN_ALLOCATOR):
                return f"it links {each}"
        rules = _FOR_ANY | (_FOR_THE_WHOLE_HEAP if is_whole else _FOR_ANOTHER_FREE)
        rules |= _FOR_ANOTHER_FREE | _FOR_A_LIBRARY if library_of(name) else {}
        reserved = {*_FAMILY, *calls, *(() if is_whole else small_blocks.EXPORTED)}
        for _, value in (
            () if is_whole else _WRAPPING.values(linker_options.of_link(self._link) or [])
        ):
            if (symbol := value.partition("=")[0]) in reserved:
                return f"its link redirects {symbol}"
        lacking = _FAMILY - machine_code.defined(library) if library else set()
        for owner, (defined, imported) in self._parts.items():
            for symbol in defined:
                if symbol in reserved or (is_whole and _replaces_new(symbol)):
                    return f"{owner} defines {symbol}"
            for symbol in imported:
                for starts, why in rules.items():
                    if symbol.startswith(starts):
                        return f"{owner} calls {symbol}, which {why}"
                if symbol in lacking:
                    return f"{owner} calls {symbol}, which {name} lacks"
        return ""


def needs_listing(content: bytes) -> bool:
    """Return whether a linked file loads more than the standard libraries."""
    return not all(map(_is_standard, elf.needed(content)))


def libraries_added(stock: bytes, tuned: bytes) -> list[str]:
    """Return the shared libraries that a linked file needs or loads, and stock's does not."""
    had = ("", *elf.needed(stock))
    has = (*elf.needed(tuned), small_blocks.library_loaded_by(tuned))
    return [each for each in has if each not in had]


def _is_standard(library: str) -> bool:
    return library.startswith(_STANDARD)


def _symbols(content: bytes) -> tuple[list[str], list[str]]:
    """Return the functions that a linked file defines and imports, if a rule may name them."""
    defined, imported = set(), set()
    for symbol in machine_code.all_symbols(content):
        name = symbol.name.partition("@")[0]
        if symbol.section == elf.UNDEFINED:
            if name in _FAMILY or name.startswith(_TELLING):
                imported.add(name)
            continue
        is_global_code = symbol.binding != elf.LOCAL and symbol.kind != elf.OBJECT
        if is_global_code and (not name.startswith("_Z") or _replaces_new(name)):
            defined.add(name)
    return sorted(defined), sorted(imported)


def _library_symbols(path: str, memo: Memo | None) -> tuple[list[str], list[str]]:
    def read() -> tuple[list[str], list[str]]:
        return _symbols(files.content(path))

    return memo.recall(("allocator's view", path), read, stamp(path)) if memo else read()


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
    """Return the file name of the allocator's library, or "" if a link does not name one."""
    library = "" if name == knobs.SMALL_BLOCKS else ON_HUGE_PAGES.get(name, name)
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
                if not _is_standard(needed) and os.fsencode(needed) not in listing:
                    yield needed, own.get(needed.partition(".so")[0], "")
        elif is_named or "/" in name:
            yield os.path.basename(name), os.path.join(link.folder, place or name)
