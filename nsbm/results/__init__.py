"""The result types of the entry points."""
