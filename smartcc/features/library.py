"""The library functions that an optimiser calls where the source did not."""

from __future__ import annotations

from smartcc.features import model, rounding

# Loops become the first of these, malloc with memset becomes calloc, printf becomes puts.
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
# Division of wide integers, bit counts and the like.
_RUNTIME_ENDINGS = ("si2", "di2", "ti2", "di3", "ti3", "di4", "ti4", "sc3", "dc3", "xc3")


def defined_in(unit: model.UnitFacts) -> list[str]:
    """Those that the unit defines. Optimised further, one may call itself."""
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
