"""Names for what `rounding` and `boundaries` find. A repeated compile needs only these."""

LOOSE = "loose"  # the source lets the optimiser round as it likes
FOLDABLE = "foldable"  # such an operation has operands that some level may work out
CONSTANT = "constant"  # or operands that every level knows, where only compilers can differ
INEXACT = "inexact"  # it has one at all, which another unit's constants could reach
FMA_TARGET = "fma_target"  # the source switches fused multiply-add on
PRODUCT_DIFFERENCE = "product_difference"  # it has what complex products are made of

# Inexact operations that are no call, and that no option forbids the compiler to evaluate.
COMPLEX, ROUNDING_MODE = "complex arithmetic", "rounding mode"

WIPE, THREAD_LOCAL, CALLER = "wipe", "thread_local", "caller"
BOUNDARIES = {
    WIPE: "has a function that clears its caller's memory, which LTO may leave out",
    THREAD_LOCAL: "uses a thread's own data, whose address LTO may keep across a fiber switch",
    CALLER: "asks who called it, which LTO changes",
}
