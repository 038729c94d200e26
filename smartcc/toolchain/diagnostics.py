"""Warnings that come from the optimiser, and so may come and go with a recipe."""

from __future__ import annotations

from smartcc.toolchain import options
from smartcc.toolchain.command import Command

_NAMES = """
    maybe-uninitialized uninitialized array-bounds stringop- format-overflow format-truncation
    null-dereference nonnull restrict free-nonheap-object use-after-free dangling-pointer
    aggressive-loop-optimizations strict-overflow strict-aliasing alloc-size-larger-than alloc-zero
    alloca-larger-than vla-larger-than frame-larger-than stack-usage stack-protector inline
    clobbered return-local-addr suggest-attribute suggest-final unsafe-loop-optimizations
    vector-operation-performance disabled-optimization zero-length-bounds string-compare
    mismatched-dealloc mismatched-new-delete infinite-recursion attribute-warning invalid-pch psabi
    coverage- missing-profile odr lto-type-mismatch pass-failed backend-plugin profile-instr-
    misexpect
"""
_LATE = tuple(_NAMES.split())
_LIMITS = ("frame-larger-than", "stack-usage")
_TAGS_OF_LIMITS = [f"{start}{name}" for name in _LIMITS for start in ("-W", "-Werror=")]


def may_depend_on_recipe(text: bytes) -> bool:
    """Whether a successful compile's messages could differ from stock's."""
    # Tags read [-Wname] or [-Werror=name], perhaps with colour codes after the bracket.
    return any(f"-W{name}".encode() in text for name in _LATE) or (
        b"note:" in text and b"warning:" not in text and b"#pragma message" not in text
    )


def breaks_a_limit(text: bytes) -> bool:
    """Whether a frame is larger than the user allows. Such code is never kept for speed."""
    return any(name.encode() in text for name in _TAGS_OF_LIMITS)


def limits_on_frames(command: Command) -> list[str]:
    given = (each.words[0] for each in command.having(options.WARNING))
    return [w for w in given if any(name in w for name in _LIMITS) and not w.startswith("-Wno-")]


def without_errors(command: Command) -> list[str]:
    """Return the options that keep the command's warnings from being errors."""
    given = (each.words[0] for each in command.having(options.WARNING))
    names = (word.removeprefix("-Werror=") for word in given if word.startswith("-Werror="))
    return ["-Wno-error", *(f"-Wno-error={name}" for name in names)]
