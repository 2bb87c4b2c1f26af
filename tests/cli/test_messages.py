"""The rendering of structured messages as flags and commands."""

import pytest

from beamcore._base.errors import EntryPoint, Parameter, ParameterError, ParameterWarning
from nsbm.cli.messages import format_message

DESTINATIONS = [
    "binarize",
    "decimal",
    "directed",
    "jobs",
    "kind",
    "missing",
    "n",
    "na",
    "transform",
]


@pytest.mark.parametrize("message_type", [ParameterError, ParameterWarning])
@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (Parameter("n"), "--n"),
        (Parameter("n_jobs"), "--jobs"),
        (Parameter("kind", "r"), "--kind r"),
        (Parameter("missing", "drop_rows"), "--missing drop-rows"),
        (Parameter("transform", None), "--transform none"),
        (Parameter("binarize", True), "--binarize"),
        (Parameter("directed", False), "--undirected"),
        (Parameter("decimal", ","), "--decimal ,"),
        (Parameter("na", ["not_done", "<0.1"]), "--na not_done '<0.1'"),
        (Parameter("variance", "pooled"), "variance='pooled'"),
        (EntryPoint("infer_ggm"), "nsbm ggm"),
        (EntryPoint("infer_groups"), "nsbm groups"),
        (EntryPoint("fit"), "nsbm.fit"),
        ("'missing=1' or n", "'missing=1' or n"),
    ],
)
def test_references_become_flags_and_text_is_unchanged(message_type, part, expected):
    assert format_message(message_type("use ", part), DESTINATIONS) == f"use {expected}"


def test_an_unstructured_message_is_unchanged():
    assert format_message(ValueError("kind='r'"), DESTINATIONS) == "kind='r'"
