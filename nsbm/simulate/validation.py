"""Validation of the parameters that the simulators have in common."""

import numpy as np

from beamcore._base.errors import Parameter, ParameterError


def check_counts(**counts: object) -> None:
    """Raise a ValueError unless the value of each keyword is a positive integer."""
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise ParameterError(Parameter(name), f" must be a positive integer; got {count!r}")


def check_fraction(name: str, value: float) -> None:
    """Raise a ValueError unless the `value` of the parameter `name` is in [0, 1]."""
    if not 0 <= value <= 1:
        raise ParameterError(Parameter(name), f" must be in [0, 1]; got {value!r}")


def check_margin(margin: float) -> None:
    """Raise a ValueError unless `margin` is positive and finite."""
    if not 0 < margin < np.inf:
        raise ParameterError(Parameter("margin"), f" must be positive and finite; got {margin!r}")
