"""The real compiler: which one it is, and the LLVM tools that belong to it."""

from __future__ import annotations

import os

GCC, CLANG = "gcc", "clang"
SUPPORTED = {GCC: range(12, 17), CLANG: range(14, 23)}  # major versions
IDENTITY_QUERY = ["-dM", "-E", "-x", "c", os.devnull]
_IMPOSTORS = ("__INTEL_COMPILER", "__NVCOMPILER", "__TINYC__", "__PCC__", "__LCC__")
_VERSION_MACROS = {
    CLANG: ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
    GCC: ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
}


class Compiler:
    """A compiler, run as ``path``. ``identity`` changes when the program behind the path does."""

    __slots__ = ("family", "file", "identity", "path", "rounds_exactly", "version")

    def __init__(self, path: str, file: str, identity: str, facts: tuple[str, str, bool]) -> None:
        self.path, self.file, self.identity = path, file, identity
        self.family, self.version, self.rounds_exactly = facts

    @property
    def major(self) -> str:
        return self.version.partition(".")[0]

    @property
    def label(self) -> str:
        """The family and version, which name the compiler in the same way on every machine."""
        return f"{self.family} {self.version}"

    def tool_candidates(self, name: str) -> list[str]:
        """Return the places where this clang's LLVM tool may be, best first.

        The caller must check the tool's version.
        """
        beside = os.path.join(os.path.dirname(os.path.realpath(self.file)), name)
        return [beside, f"{name}-{self.major}", name]


def read_identity(predefined: str) -> tuple[str, str, bool] | None:
    """Return the family, the version, and whether the default target rounds each operation.

    Fused multiply-add and the x87's extra precision both make results depend on optimisation.
    """
    rows = (line.split(None, 2) for line in predefined.splitlines())
    macros = {row[1]: row[2] for row in rows if len(row) == 3 and row[0] == "#define"}
    if any(name in macros for name in _IMPOSTORS):
        return None
    for family, names in _VERSION_MACROS.items():
        if all(name in macros for name in names):
            wide = macros.get("__FLT_EVAL_METHOD__", "0") != "0"
            fused = family == GCC and "__FP_FAST_FMA" in macros
            return family, ".".join(macros[name] for name in names), not (wide or fused)
    return None


def llvm_major(banner: str) -> str:
    """The major version in the ``--version`` text of an LLVM tool."""
    return banner.partition("LLVM version ")[2].partition(".")[0]
