"""Parsing of headers that name pairs of nodes, such as "FAG.FAD" or "Precentral_L|Insula_R"."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from beamcore._base import pairs

# In order of precedence. A node's name can contain the separator too.
_SEPARATORS = (
    *("<->", "->", "|", "~~", "~", "--", "__", "...", "..", " - ", "_to_", " to ", "_vs_", " vs "),
    *("_x_", ":", ";", ",", "/", "&", "–", "-", ".", "_", " "),
)
_NUMBERED_PAIR = re.compile(r"(\D*)(\d+)\D+(\d+)\W*")
# A bipartite design such as "Q1_a", "Q1_b", "Q2_a" covers at most 2/3 of the pairs of its names.
_MIN_PAIR_COVERAGE = 0.7
_MIN_NODE_COUNT = 3


class PairNames(NamedTuple):
    """Header `columns[k]` names the nodes `names[sources[k]]` and `names[targets[k]]`."""

    columns: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    names: pd.Index


def parse_pair_names(headers: Iterable[Hashable]) -> PairNames | None:
    """Return the pairs that `headers` name, or None unless they cover most pairs of some nodes.

    A header is a tuple of two names, or two names around a separator. Other headers, such as
    "Age", are omitted from `columns`. The nodes are in order of first occurrence.
    """
    headers = list(headers)
    tuples = {
        index: header
        for index, header in enumerate(headers)
        if isinstance(header, tuple) and len(header) == 2
    }
    if tuples:
        return _encode_pairs(tuples, len(headers))
    texts = list(map(str, headers))
    for separator in _SEPARATORS:
        if result := _encode_pairs(_split_headers(texts, separator), len(headers)):
            return result
    matches = {index: _NUMBERED_PAIR.fullmatch(text) for index, text in enumerate(texts)}
    numbered = {index: match for index, match in matches.items() if match}  # as in "edge_1_2"
    if len({match[1] for match in numbered.values()}) != 1:
        return None
    return _encode_pairs({index: m.group(2, 3) for index, m in numbered.items()}, len(headers))


def _split_headers(headers: Sequence[str], separator: str) -> dict[int, tuple[str, ...]]:
    """Split each of `headers` at the `separator` whose two sides recur most often, by index."""
    pattern = re.compile(re.escape(separator))
    splits = {
        index: [
            (header[: match.start()].strip(), header[match.end() :].strip())
            for match in pattern.finditer(header)
        ]
        for index, header in enumerate(headers)
        if separator in header
    }
    counts = Counter(name for options in splits.values() for pair in options for name in pair)
    counts[""] = 0
    return {
        index: max(options, key=lambda pair: min(counts[pair[0]], counts[pair[1]]))
        for index, options in splits.items()
    }


def _encode_pairs(endpoints: dict[int, tuple], header_count: int) -> PairNames | None:
    """Return the `endpoints`, by column index, whose nodes recur; None if they cover too few."""
    counts = Counter(name for pair in endpoints.values() for name in pair)
    columns = [
        index for index, pair in endpoints.items() if min(counts[pair[0]], counts[pair[1]]) > 1
    ]
    node_codes: dict[Hashable, int] = {}
    codes = [
        node_codes.setdefault(name, len(node_codes))
        for index in columns
        for name in endpoints[index]
    ]
    node_count = len(node_codes)
    if node_count < _MIN_NODE_COUNT or "" in node_codes or len(columns) < header_count / 4:
        return None
    sources, targets = np.reshape(codes, (-1, 2)).T
    is_pair = sources != targets
    indices = pairs.to_condensed_indices(sources[is_pair], targets[is_pair], node_count)
    if len(np.unique(indices)) < _MIN_PAIR_COVERAGE * pairs.count_pairs(node_count):
        return None
    return PairNames(np.array(columns), sources, targets, pd.Index(list(node_codes)))
