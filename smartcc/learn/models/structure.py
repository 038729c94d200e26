"""COBAYN's search for a network's edges: K2, in the order of a maximum-weight spanning tree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations

import networkx
import numpy as np
import pandas
from pgmpy.structure_score import K2, BDeu

from smartcc.learn.models.factors import Matrix
from smartcc.learn.models.network import Parents, factor_name

_MOST_PARENTS = 3
# Only this many choices, those that vary most, get edges. The rest keep their plain frequencies.
_MOST_LINKED = 10


def search(scores: Matrix, rows: Sequence[Mapping[str, str]], names: Sequence[str]) -> Parents:
    """Return each choice's parents, ordered so that parents come first.

    ``scores`` holds the factor scores for each row.
    """
    data = pandas.DataFrame({name: [row.get(name, "") for row in rows] for name in names})
    spread = {name: 1 - data[name].value_counts(normalize=True).iloc[0] for name in names}
    linked = sorted(filter(spread.get, names), key=lambda name: -spread[name])[:_MOST_LINKED]
    # pgmpy's K2 score favours parents whose values never meet, unless the child has two values.
    kind = K2 if all(data[name].nunique() == 2 for name in linked) else BDeu
    factors = [factor_name(number) for number in range(scores.shape[1])]
    for name, column in zip(factors, scores.T, strict=True):
        data[name] = np.digitize(column, np.quantile(column, (1 / 3, 2 / 3))).astype(str)
    score = kind(data.astype("category")).local_score

    graph = networkx.Graph()
    graph.add_nodes_from(linked)
    for first, second in combinations(linked, 2):
        graph.add_edge(first, second, weight=score(second, (first,)) - score(second, ()))
    order = list(networkx.dfs_preorder_nodes(networkx.maximum_spanning_tree(graph)))

    parents: Parents = {}
    for place, name in enumerate(order):
        chosen: tuple[str, ...] = ()
        while len(chosen) < _MOST_PARENTS:
            wider = [(*chosen, each) for each in (*factors, *order[:place]) if each not in chosen]
            scored = {each: score(name, each) for each in (chosen, *wider)}
            if (best := max(scored, key=scored.__getitem__)) == chosen:
                break
            chosen = best
        parents[name] = chosen
    return parents | {name: () for name in names if name not in parents}
