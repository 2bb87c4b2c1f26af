"""Time the pickled job of `Runner.measure_call`, and overwrite it with the measurements."""

import pickle
import sys
import time
from pathlib import Path

_MAX_REPEAT_COUNT = 5
_TIME_BUDGET_SECONDS = 2


def time_call(function, argument):
    """Return the CPU seconds and wall seconds of `function(argument)`, and its adjacency matrix."""
    cpu_start = time.process_time()
    wall_start = time.perf_counter()
    result = function(argument)
    cpu_seconds = time.process_time() - cpu_start
    wall_seconds = time.perf_counter() - wall_start
    adjacency = getattr(result, "adjacency", None)
    return cpu_seconds, wall_seconds, None if callable(adjacency) else adjacency


def main(job):
    with job.open("rb") as file:
        function, argument, warm_up, prepare = pickle.load(file)
    prepare = prepare or (lambda value: value)
    argument = prepare(argument)
    function(argument if warm_up is None else prepare(warm_up))
    cpu_times = []
    wall_times = []
    while len(wall_times) < _MAX_REPEAT_COUNT and sum(wall_times) < _TIME_BUDGET_SECONDS:
        cpu_seconds, wall_seconds, adjacency = time_call(function, argument)
        cpu_times.append(cpu_seconds)
        wall_times.append(wall_seconds)
    job.write_bytes(pickle.dumps((min(cpu_times), min(wall_times), adjacency)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
