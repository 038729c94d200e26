"""The allocators that an executable's link can be given, and which executables may have one."""

from __future__ import annotations

from smartcc.toolchain import elf
from smartcc.toolchain.unit import Call

# Each of these has a file of its name in share/runtime, and sets up that library or else glibc.
ON_HUGE_PAGES = {"huge_pages": "", "mimalloc_huge_pages": "mimalloc"}
# Each library, and the Debian package that has it.
LIBRARIES = {
    "mimalloc": ("libmimalloc.so", "libmimalloc-dev"),
    "jemalloc": ("libjemalloc.so", "libjemalloc-dev"),
    "tcmalloc": ("libtcmalloc_minimal.so", "libgoogle-perftools-dev"),
}
_NO_DYNAMIC_PROGRAM = ("-shared", "--shared", "-r", "-static", "--static", "-nostdlib", "-nolibc")
_NEW = ("_Znwm", "_Znam")
ALLOCATING = {"malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "strdup", *_NEW}
# These work only on the C library's own heap.
_ITS_INTERNALS = {"mallopt", "mallinfo", "mallinfo2", "malloc_info", "mcheck", "mtrace", "sbrk"}
_BRINGING_THEIR_OWN = ("alloc", "san.so", "clang_rt", "libhoard", "libefence", "libduma", "scudo")


def library_of(name: str) -> str:
    """Its file; empty for the C library's own allocator."""
    library = ON_HUGE_PAGES.get(name, name)
    return library and LIBRARIES[library][0]


def library_words(name: str) -> list[str]:
    """They go before the user's own, so that the library comes before the C and C++ libraries."""
    library = library_of(name)
    return [f"-Wl,--push-state,--no-as-needed,-Bdynamic,-l:{library},--pop-state"] * bool(library)


def may_replace(link: Call, program: bytes) -> bool:
    """Whether all that this program allocates comes from glibc, through the loader."""
    words, libraries = link.command.words, elf.needed(program)
    if any(word in _NO_DYNAMIC_PROGRAM or word.startswith("-fsanitize=") for word in words):
        return False
    if "libc.so.6" not in libraries:
        return False
    if any(mark in library for library in libraries for mark in _BRINGING_THEIR_OWN):
        return False
    symbols = [*elf.symbols(program), *(symbol for symbol, _ in elf.dynamic_symbols(program))]
    defined = {each.name for each in symbols if each.section != elf.UNDEFINED}
    return not (defined & {*ALLOCATING, "free"} or _imported(program) & _ITS_INTERNALS)


def allocates(content: bytes) -> bool:
    """Whether a linked file asks for memory itself."""
    return not ALLOCATING.isdisjoint(_imported(content))


def _imported(content: bytes) -> set[str]:
    symbols = elf.dynamic_symbols(content)
    return {each.name for each, _ in symbols if each.section == elf.UNDEFINED}
