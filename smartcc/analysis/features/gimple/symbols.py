"""Read gcc's symbol table, which holds the linkage and aliases that function dumps omit."""

from __future__ import annotations

from smartcc.analysis.features import model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def symbol(name: str) -> str:
    """Return the linker's name, without the star by which gcc marks a name set in the source."""
    if "\\U" in name:  # newer gcc escapes letters outside ASCII, but only in statements
        name = name.encode("raw_unicode_escape").decode("raw_unicode_escape")
    return name.removeprefix("*")


def function_name(title: str) -> str:
    """Return the function's symbol from the comment that opens its dump."""
    return symbol(title.partition(", funcdef_no=")[0].rpartition(" (")[2].strip())


def read_symbols(lines: Iterable[str], unit: model.UnitFacts) -> None:
    """Read the entries after the line "Symbol table:", and stop at the bodies that follow."""
    name = ""
    for line in lines:
        if line.startswith("  Visibility:"):
            flags = line.split()
            unit.linkage[name] = _linkage(flags)
            if "constructor" in flags or "destructor" in flags:
                unit.address_taken.add(name)
        elif line.startswith("  Address is taken"):
            unit.address_taken.add(name)
        elif line.startswith("  References:") and " (alias)" in line:
            target = line.partition(" (alias)")[0].rpartition(" ")[2]
            unit.aliases[name] = symbol(target.rpartition("/")[0])
        elif line.startswith("{"):
            return
        elif not line.startswith(" "):
            name = symbol(line.partition(" ")[0].rpartition("/")[0])
            if f"__builtin_{name}" in line:
                unit.built_in.add(name)


def _linkage(flags: list[str]) -> str:
    if "external" in flags:
        return model.INLINE_ONLY
    if "public" not in flags:
        return model.LOCAL
    return model.SHARED if "comdat" in flags and "forced_by_abi" not in flags else model.EXPORTED
