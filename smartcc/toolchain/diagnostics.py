"""Warnings that come from the optimiser, and so may come and go with a recipe."""

from __future__ import annotations

from smartcc.toolchain import options
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Call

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


def may_depend_on_recipe(text: bytes) -> bool:
    """Whether a successful compile's messages could differ from stock's."""
    # Tags read [-Wname] or [-Werror=name], perhaps with colour codes after the bracket.
    return any(f"-W{name}".encode() in text for name in _LATE) or (
        b"note:" in text and b"warning:" not in text and b"#pragma message" not in text
    )


def stock_may_fail_alone(call: Call) -> bool:
    """Whether stock could fail on a warning that a recipe happens to silence."""
    values = [each.value for each in call.command.having(options.WARNING) if each.name == "-W"]
    fatal = [value.removeprefix("error=") for value in values if value.startswith("error=")]
    if "error" in values:
        if call.compiler.family == GCC:
            return True  # some of gcc's late warnings are on by default
        fatal += [value for value in values if value.startswith("frame-larger-than")]
    groups = ("all", "extra", "format") if call.compiler.family == GCC else ()
    return any(name in groups or name.startswith(_LATE) for name in fatal)
