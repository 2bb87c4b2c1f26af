"""Messages on standard error, with the library's parameters rendered as flags."""

import re
import shlex
import sys
from collections.abc import Collection

from beamcore._base.errors import EntryPoint, Parameter, StructuredMessage

#: The argparse destination of each parameter whose name differs from it.
_DESTINATIONS = {
    "n_blocks": "blocks",
    "n_chains": "chains",
    "n_factors": "factors",
    "n_jobs": "jobs",
    "n_permutations": "permutations",
    "n_resamples": "bootstrap",
    "rng": "seed",
}
_COMMAND_LINES = {
    "cluster": "nsbm cluster",
    "files.read_matrix": "--matrix",
    "infer": "nsbm infer",
    "infer_difference": "nsbm joint --difference",
    "infer_ggm": "nsbm ggm",
    "infer_ggm_from_correlation": "nsbm ggm --correlation N",
    "infer_groups": "nsbm groups",
    "infer_joint": "nsbm joint",
}
#: The options whose choices are spelled with hyphens in place of underscores.
_HYPHENATED_OPTIONS = ("missing", "transform")
#: A value that argparse takes for an option unless "=" joins it to its flag.
_OPTION_LIKE = re.compile(r"-(?!\d*\.?\d*$)")


def format_message(message: Exception | str, destinations: Collection[str]) -> str:
    """Return the text of `message` for a command whose options have these `destinations`."""
    if not isinstance(message, StructuredMessage):
        return str(message)
    return message.render_message(lambda reference: _format_reference(reference, destinations))


def _format_reference(reference: Parameter | EntryPoint, destinations: Collection[str]) -> str:
    """Return `reference` as a command or a flag, or in Python syntax if it has no equivalent."""
    if isinstance(reference, EntryPoint):
        return _COMMAND_LINES.get(reference.name, str(reference))
    destination = _DESTINATIONS.get(reference.name, reference.name)
    if destination not in destinations:
        return str(reference)
    flag = "--" + destination.replace("_", "-")
    value = reference.value
    if value is ... or value is True:
        return flag
    if value is False:
        return "--undirected" if destination == "directed" else f"no {flag}"
    if value is None:
        return f"{flag} none"
    if destination in _HYPHENATED_OPTIONS:
        value = str(value).replace("_", "-")
    values = value if isinstance(value, list) else [value]
    texts = list(map(str, values))
    if any(map(_OPTION_LIKE.match, texts)):
        return shlex.join(f"{flag}={text}" for text in texts)
    return shlex.join([flag, *texts])


class Console:
    """Prints to standard error. Warnings are buffered, so that an error is printed alone."""

    def __init__(self, destinations: Collection[str]) -> None:
        self.destinations = destinations
        self.notes: list[str] = []
        self._printed_note_count = 0

    def buffer_warning(self, message: Warning | str, *_: object, **__: object) -> None:
        """Add `message` to `notes`, once. The signature is that of `warnings.showwarning`."""
        note = format_message(message, self.destinations)
        if note not in self.notes:
            self.notes.append(note)

    def print_progress(self, line: str) -> None:
        """Print the buffered notes, and then `line`."""
        for note in self.notes[self._printed_note_count :]:
            self.print_line(f"note: {note}")
        self._printed_note_count = len(self.notes)
        self.print_line(line)

    def print_error(self, error: Exception) -> None:
        """Print `error` in one line."""
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
            if isinstance(error, FileNotFoundError | IsADirectoryError):
                message += ": check the path"
        else:  # a MemoryError can have no message
            message = format_message(error, self.destinations)
            message = message or "out of memory: keep fewer variables"
        self.print_line(f"nsbm: error: {message}")

    def print_line(self, line: str) -> None:
        """Print `line`, with a space for each control character."""
        characters = (character if character.isprintable() else " " for character in line.strip())
        print("".join(characters), file=sys.stderr)
