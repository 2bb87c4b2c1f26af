"""The entry points: each validates its input, runs a model and builds the result."""
