"""The type and the default of every `rng` parameter."""

import numpy as np

Seed = int | np.random.Generator | None
DEFAULT_SEED = 0


def get_recorded_seed(rng: Seed) -> int | None:
    """Return the value of `settings["seed"]`: `rng` if it is an integer, and otherwise None."""
    return int(rng) if isinstance(rng, int | np.integer) else None
