"""What a unit or a link lacks of the recipe that a lock holds for it."""

from __future__ import annotations

import os

from smartcc.toolchain import knobs, naming, paths
from smartcc.toolchain.recipe import COMPILER_KEY, PASSES_KEY


def lost(held: str, got: str, level: str | None = None) -> list[str]:
    """Return the choices of the recipe ``held`` that the recipe ``got`` lacks.

    ``level`` is the command's own level, which no recipe has to repeat.
    """
    has = got.split()
    if not any(word.startswith(f"{knobs.LEVEL}=") for word in has):
        has.append(f"{knobs.LEVEL}={level}")
    if f"{knobs.PGO}={knobs.PORTABLE}" in has:
        has += (word for word in held.split() if word.startswith(f"{knobs.PGO}="))
    elif any(word.startswith(f"{knobs.PGO}=") for word in has):
        has.append(f"{knobs.PGO}={knobs.PORTABLE}")
    missing = [word for word in held.split() if word not in has]
    return [PASSES_KEY if word.startswith(f"{PASSES_KEY}=") else word for word in missing]


def without_lto(recipe: str) -> str:
    """Return what a unit keeps of its recipe in a link that takes no LTO objects."""
    if recipe.startswith(f"{COMPILER_KEY}="):
        return ""
    for_links = (knobs.LTO, *knobs.FOR_LINKS)
    return " ".join(word for word in recipe.split() if word.partition("=")[0] not in for_links)


def is_for_a_test(output: str, root: str, folder: str) -> bool:
    """Return whether a compile's output, or the target that it is for, is named like a test."""
    name = paths.name_in(root, output)
    name = os.path.relpath(output, folder) if paths.is_outside(name) else name
    targets = [part for part in name.split(os.sep) if part.endswith((".dir", ".p"))]
    return any(map(naming.is_for_tests, [name, *targets]))
