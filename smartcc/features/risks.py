"""Names for what `rounding` finds in a unit. A repeated compile needs only these."""

LOOSE = "loose"  # the source lets the optimiser round as it likes
FOLDABLE = "foldable"  # such an operation has operands that some level may work out
CONSTANT = "constant"  # or operands that every level knows, where only compilers can differ
INEXACT = "inexact"  # it has one at all, which another unit's constants could reach
FMA_TARGET = "fma_target"  # the source switches fused multiply-add on
PRODUCT_DIFFERENCE = "product_difference"  # it has what complex products are made of
