"""The 48 static features of Namolaru et al., as the hybrid SVM and GA method lists them."""

from __future__ import annotations

from smartcc.analysis.features import model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

NAMES: tuple[str, ...] = (
    "instructions",
    "assignments",
    "integer_binops",
    "float_binops",
    "terminators",
    "bitwise_binops",
    "vector_instructions",
    "memory_instructions",
    "aggregate_instructions",
    "integer_conversions",
    "float_conversions",
    "calls",
    "calls_with_pointer_args",
    "calls_with_over_4_args",
    "calls_returning_integer",
    "calls_returning_float",
    "calls_returning_pointer",
    "switches",
    "indirect_branches",
    "conditional_branches",
    "unconditional_branches",
    "loads",
    "stores",
    "address_computations",
    "other_instructions",
    "phis",
    "blocks_with_no_phis",
    "blocks_with_1_to_3_phis",
    "blocks_with_over_3_phis",
    "blocks",
    "mean_instructions_per_block",
    "edges",
    "critical_edges",
    "mean_phis_per_block",
    "blocks_with_1_succ",
    "blocks_with_2_succs",
    "blocks_with_over_2_succs",
    "blocks_with_1_pred",
    "blocks_with_2_preds",
    "blocks_with_over_2_preds",
    "blocks_with_1_succ_1_pred",
    "blocks_with_2_succs_1_pred",
    "blocks_with_1_succ_2_preds",
    "blocks_with_2_succs_2_preds",
    "blocks_with_over_2_succs_over_2_preds",
    "blocks_with_under_15_instructions",
    "blocks_with_15_to_500_instructions",
    "blocks_with_over_500_instructions",
)

_INDEX = {name: index for index, name in enumerate(NAMES)}
_MEMORY = (model.LOAD, model.STORE, model.ADDRESS, model.OTHER_MEMORY)
# The features that count a block, by its numbers of successors and predecessors, up to three.
_BY_SHAPE = {
    (outgoing, incoming): _INDEX.keys() & {f"blocks_with_{x}" for x in (s, p, f"{s}_{p}")}
    for outgoing, s in enumerate(("no_succ", "1_succ", "2_succs", "over_2_succs"))
    for incoming, p in enumerate(("no_pred", "1_pred", "2_preds", "over_2_preds"))
}
_ZEROS = dict.fromkeys((*NAMES, *_MEMORY), 0)
_SMALL = [float(number) for number in range(256)]  # shared, since most counts are small


def of_function(function: model.Function) -> tuple[float, ...]:
    counts = _ZEROS | function.tally
    counts["memory_instructions"] = sum(counts[kind] for kind in _MEMORY)
    predecessors = [0] * len(function.blocks)
    for block in function.blocks:
        for successor in block.targets + block.handlers:
            predecessors[successor] += 1
    counts["blocks"] = counts["terminators"] = len(function.blocks)
    for block, incoming in zip(function.blocks, predecessors, strict=True):
        successors = block.targets + block.handlers
        counts["instructions"] += block.size
        counts["edges"] += len(successors)
        if len(successors) > 1:
            counts["critical_edges"] += sum(predecessors[number] > 1 for number in successors)
        counts[_phi_class(block.phis)] += 1
        counts[_size_class(block.size)] += 1
        for name in _BY_SHAPE[min(len(successors), 3), min(incoming, 3)]:
            counts[name] += 1
    values = (counts[name] for name in NAMES)
    return _with_means([_SMALL[n] if n < len(_SMALL) else float(n) for n in values])


def of_unit(functions: Iterable[tuple[float, ...]]) -> tuple[float, ...]:
    return _with_means([sum(column) for column in zip([0.0] * len(NAMES), *functions, strict=True)])


def _phi_class(phis: int) -> str:
    if phis > 3:
        return "blocks_with_over_3_phis"
    return "blocks_with_1_to_3_phis" if phis else "blocks_with_no_phis"


def _size_class(size: int) -> str:
    if size < 15:
        return "blocks_with_under_15_instructions"
    if size > 500:
        return "blocks_with_over_500_instructions"
    return "blocks_with_15_to_500_instructions"


def _with_means(values: list[float]) -> tuple[float, ...]:
    blocks = values[_INDEX["blocks"]] or 1.0
    values[_INDEX["mean_instructions_per_block"]] = values[_INDEX["instructions"]] / blocks
    values[_INDEX["mean_phis_per_block"]] = values[_INDEX["phis"]] / blocks
    return tuple(values)
