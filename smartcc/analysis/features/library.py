"""What smartcc knows of the C library's functions, by their names."""

from __future__ import annotations

from smartcc.analysis.features import model, rounding
from smartcc.toolchain.knobs import CALL_KINDS

# An optimiser may call these where the source did not.
# For example, a loop may become memset, malloc with memset becomes calloc, and printf becomes puts.
_CALLED = frozenset(
    """
    memset memcpy memmove mempcpy memcmp bcmp memchr memrchr bzero bcopy
    strlen strnlen wcslen strcpy stpcpy strncpy stpncpy strcat strncat strcmp strncmp strchr strrchr
    strdup strndup malloc calloc realloc free aligned_alloc
    printf fprintf sprintf snprintf puts putchar fputs fputc putc fwrite
    fputs_unlocked fputc_unlocked fwrite_unlocked
    """.split()
)
NEW_AND_DELETE = ("_Znw", "_Zna", "_Zdl", "_Zda")  # how their symbols start
# The names of the compiler's run-time helpers, such as those for wide division, end in these.
_RUNTIME_ENDINGS = ("si2", "di2", "ti2", "di3", "ti3", "di4", "ti4", "sc3", "dc3", "xc3")

_KINDS = {
    name: kind
    for kind, names in zip(
        CALL_KINDS,
        (
            "malloc calloc realloc free strdup strndup",
            "strtod strtol strtoll strtoul strtoull strtoimax strtoumax sscanf vsscanf",
            "printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf",
            "strcmp",
        ),
        strict=False,
    )
    for name in names.split()
}

# _FORTIFY_SOURCE can abort these calls even though they write within the object: if a limit is
# larger than the buffer, or a string runs on into a structure's next member. Each name maps to the
# position of the buffer among the arguments.
_FORTIFIED = {
    name: place
    for place, names in enumerate(
        (
            """
            snprintf vsnprintf sprintf vsprintf swprintf vswprintf strcpy stpcpy strncpy stpncpy
            strcat strncat strlcpy strlcat wcscpy wcpcpy wcsncpy wcpncpy wcscat wcsncat fgets fgetws
            fgets_unlocked fread fread_unlocked getcwd gethostname getdomainname getlogin_r mbstowcs
            wcstombs mbsrtowcs wcsrtombs mbsnrtowcs wcsnrtombs wcrtomb wctomb poll ppoll
            """,
            """
            read pread pread64 recv recvfrom readlink realpath confstr getgroups ttyname_r ptsname_r
            """,
            "readlinkat inet_ntop inet_pton",
        )
    )
    for name in names.split()
}


def kind_of_call(callee: str, is_own: bool) -> str:
    """Return which of CALL_KINDS a call is. It ``is_own`` if the unit defines the callee."""
    name = callee.lstrip("_").removesuffix("_chk")
    for prefix in ("builtin_", "isoc99_", "isoc23_"):
        name = name.removeprefix(prefix).lstrip("_")
    usual = "own" if is_own else "other"  # a header may define a library's function inline
    return "heap" if callee.startswith(NEW_AND_DELETE) else _KINDS.get(name, usual)


def fortified_in(unit: model.UnitFacts) -> dict[str, int]:
    """Return the fortified functions that the unit calls, each with the place of its buffer."""
    checked = (name.removeprefix("__builtin_") for name in unit.callees if name.endswith("_chk"))
    names = sorted(name.removeprefix("__").removesuffix("_chk") for name in checked)
    return {name: _FORTIFIED[name] for name in names if name in _FORTIFIED}


def defined_in(unit: model.UnitFacts) -> list[str]:
    """Return the library functions that the unit defines itself and an optimiser may call.

    If such a function is optimised further, it may end up calling itself.
    """
    own = (n for n in (*unit.defined, *unit.aliases) if unit.linkage.get(n) != model.INLINE_ONLY)
    return sorted(name for name in own if may_be_called(name))


def replaces(symbol: str) -> bool:
    """Whether a program with this symbol has its own version of a part of the C library."""
    return symbol.removeprefix("__wrap_") in _CALLED


def may_be_called(symbol: str) -> bool:
    name = symbol.partition("@")[0].removeprefix("__wrap_")
    if name.startswith("__"):
        return name.endswith(_RUNTIME_ENDINGS) or (name[-4:] == "_chk" and name[2:-4] in _CALLED)
    return name in _CALLED or name in rounding.EXACT_MATHS or name in rounding.INEXACT_MATHS
