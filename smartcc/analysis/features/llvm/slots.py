"""A substitute for LLVM's mem2reg pass, for machines that have clang without `opt`.

It removes the same instructions but places no phi nodes. After mem2reg it finds nothing to do.
"""

from __future__ import annotations

from smartcc.analysis.features.text import words


def without_slots(body: list[str]) -> list[str]:
    """Drop the scalar stack slots that are only loaded and stored, with those accesses."""
    slots = {line.partition(" ")[0] for line in body if _is_scalar_slot(line)}
    if not slots:
        return body
    owners = []
    for line in body:
        owner, uses = _owner(line)
        owners.append(owner)
        slots.difference_update(words(uses))
        if not slots:
            return body
    return [line for line, owner in zip(body, owners, strict=True) if owner not in slots]


def _is_scalar_slot(line: str) -> bool:
    if " = alloca " not in line:
        return False
    allocated = line.partition(" = alloca ")[2].rpartition(", align")[0]
    return allocated.endswith(("*", ">")) or not (
        "," in allocated or allocated.startswith(("%", "["))
    )


def _owner(line: str) -> tuple[str, str]:
    """Return the slot that the line allocates or accesses, and the text of its other uses."""
    if " = alloca " in line:
        return line.partition(" ")[0], ""
    if (line.startswith("store ") or " = load " in line) and " volatile " not in line:
        uses, _, address = line.rpartition(", align")[0].rpartition(" ")
        return address, uses
    return "", line
