"""Names for the risks that `rounding` and `boundaries` find.

They are in a module of their own because a compile whose analysis is cached needs only these.
"""

LOOSE = "loose"  # the source lets the optimiser round as it likes
FOLDABLE = "foldable"  # an inexact operation has operands that some level may work out
CONSTANT = "constant"  # every level knows its operands, so only compilers can differ
INEXACT = "inexact"  # there is an inexact operation, which another unit's constants could reach
FMA_TARGET = "fma_target"  # the source switches fused multiply-add on
PRODUCT_DIFFERENCE = "product_difference"  # floats are multiplied and subtracted, as if complex

# These inexact operations are not calls, and no option forbids the compiler to evaluate them.
COMPLEX, ROUNDING_MODE = "complex arithmetic", "rounding mode"

WIPE, THREAD_LOCAL, CALLER = "wipe", "thread_local", "caller"
BOUNDARIES = {
    WIPE: "has a function that clears its caller's memory, which LTO may leave out",
    THREAD_LOCAL: "uses a thread's own data, whose address LTO may keep across a fiber switch",
    CALLER: "asks who called it, which LTO changes",
}
