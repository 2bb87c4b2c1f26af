"""Read input files, and save and load results."""

from nsbm.files.graphs import read_graph
from nsbm.files.options import Format
from nsbm.files.pairs import read_edges, read_matrix
from nsbm.files.restoring import load
from nsbm.files.saving import save
from nsbm.files.stacks import Stack, read_stack
from nsbm.files.tables import read_conditions, read_table

__all__ = [
    "Format",
    "Stack",
    "load",
    "read_conditions",
    "read_edges",
    "read_graph",
    "read_matrix",
    "read_stack",
    "read_table",
    "save",
]
