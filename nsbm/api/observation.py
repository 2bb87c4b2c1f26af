"""The notes that say what the observation layer allowed for."""

from collections.abc import Iterator, Mapping
from typing import Any

from beamcore._base.messages import format_count

_LEVELS = {
    "within": "The network is that of the variation within them, where the dependence is stronger.",
    "between": "The network is that of their means.",
    "both": "The network uses the variation within and between them.",
}


def describe_observation(observation: Mapping[str, Any]) -> Iterator[str]:
    """Yield a note for each entry of `observation`, which is a `Table.observation`."""
    if count := observation.get("dropped_rows"):
        yield (
            f"Left out {format_count(count, 'row')}, for a missing value that cannot be "
            "integrated out, or for having no counts."
        )
    if count := observation.get("missing_values"):
        yield f"Integrated out {format_count(count, 'missing value')}, taken as missing at random."
    if count := observation.get("untested_pairs"):
        yield f"Did not test {format_count(count, 'pair')} of variables never observed together."
    if count := observation.get("latent_columns"):
        yield f"Tested {format_count(count, 'column')} of counts or tied values on a latent scale."
    level = _LEVELS.get(observation.get("subject_level", ""))
    if count := observation.get("subject_count"):
        yield f"The rows are repeated measures of {format_count(count, 'subject')}. {level}"
    if count := observation.get("replicate_groups"):
        yield f"Near-identical rows were taken as replicates of {count:,} samples. {level}"
    if coefficients := observation.get("autoregression"):
        yield (
            "The rows are autocorrelated in their order. The tests allow for an autoregression of "
            f"order {len(coefficients)}, with a mean first coefficient of {coefficients[0]:.2f}."
        )
