"""Which of a unit's options still hold when a link generates its code."""

from __future__ import annotations

from smartcc.toolchain import options
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

# gcc lists the options that it keeps with each function, and those that only its parser reads.
QUERY = ["--help=optimizers", "--help=c", "--help=c++"]
_FOR_THE_LINK = ("-ffile-prefix-map=", "-fdebug-prefix-map=", "-ffixed-")
_HARMLESS_WITH_GCC = tuple(
    """
    -flto -ffat-lto -fuse-linker -fident -fdebug- -feliminate-unused-debug -frecord-gcc-switches
    -fmerge- -fgnu-unique -fworking-directory -fprofile-update -fmodule -fdwarf2-cfi -fshow-
    -fpch- -fverbose-asm -ftree-vectorize -ffast-math -fshort-enums -fstack-check -fPI -fpi
    -fstack-protector -ffunction-sections -fdata-sections -fsemantic-interposition -fcommon
    -m32 -m64 -mx32 -mcpu= -mfpmath= -mfpu= -mfloat-abi= -mprefer- -momit-leaf -mbranch-protection
    -mmmx -msse -mssse3 -mavx -mevex -mfma -mf16c -mxop -mbmi -mtbm -mabm -madx -mlzcnt -mpopcnt
    -mmovbe -maes -mvaes -mpclmul -mvpclmul -msha -mgfni -mcrc -mcx16 -mamx -mrdrnd -mrdseed -mxsave
    """.split()
)
# clang's LTO loses these options. Its bitcode records all others.
_LOST_WITH_CLANG = (
    *("-femulated-tls", "-fno-zero-initialized-in-bss", "-fno-integrated-as", "-mtls-dialect="),
    *("-fstack-size-section", "-fbasic-block-", "-fsplit-machine-functions", "-mllvm"),
)


def for_the_link(unit: Unit) -> list[str]:
    """Return the unit's options that gcc's link must be given too."""
    is_gcc = unit.compiler.family == GCC
    return [word for word in unit.command.words if is_gcc and word.startswith(_FOR_THE_LINK)]


def lost(unit: Unit, kept_by_gcc: Callable[[], Collection[str]]) -> str:
    """Return one of the unit's options that an LTO link would not honour, or "" if none."""
    given = [each.words[0] for each in unit.command.having(options.OTHER)]
    if unit.compiler.family != GCC:
        return next((word for word in given if word.startswith(_LOST_WITH_CLANG)), "")
    for word in given:
        name = word[:2] + word[2:].removeprefix("no-")
        is_settled = name.startswith(_HARMLESS_WITH_GCC + _FOR_THE_LINK)
        if word.startswith(("-f", "-m")) and not is_settled and _stem(name) not in kept_by_gcc():
            return word
    return ""


def lost_with_any(unit: Unit) -> bool:
    """Whether the unit has an option that some compiler's LTO link might not honour."""
    given = (each.words[0] for each in unit.command.having(options.OTHER))
    names = (word[:2] + word[2:].removeprefix("no-") for word in given if word[:2] in ("-f", "-m"))
    return any(not name.startswith((*_HARMLESS_WITH_GCC, *_FOR_THE_LINK[:2])) for name in names)


def listed(printed: str) -> list[str]:
    """The names in gcc's answer to QUERY."""
    lines = (line for line in printed.splitlines() if line.startswith("  -f"))
    return sorted({_stem(line.split()[0].replace("-fno-", "-f")) for line in lines})


def _stem(option: str) -> str:
    return option.partition("=")[0].partition("<")[0].partition("[")[0]
