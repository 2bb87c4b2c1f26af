"""Errors and warnings whose text refers to parameters, so that each interface can name its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    """A keyword in a message. It reads `name`, or `name=value` if it has a `value`."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class EntryPoint(NamedTuple):
    """A function of nsbm in a message. It reads `nsbm.name`."""

    name: str

    def __str__(self) -> str:
        return f"nsbm.{self.name}"


Part = str | Parameter | EntryPoint


class StructuredMessage(Exception):
    """An exception whose arguments are the parts of its message."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(*parts)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that the message refers to."""
        return tuple(part.name for part in self.args if isinstance(part, Parameter))

    def render_message(self, render_reference: Callable[[Parameter | EntryPoint], str]) -> str:
        """Return the message, with `render_reference` applied to each part that is not text."""
        return "".join(
            part if isinstance(part, str) else render_reference(part) for part in self.args
        )

    def __str__(self) -> str:
        return self.render_message(str)


class ParameterError(StructuredMessage, ValueError):
    """Invalid input, as in `ParameterError("pass ", Parameter("missing", "drop_rows"))`."""


class ParameterWarning(StructuredMessage, UserWarning):
    """A warning in the same form."""


@contextmanager
def add_error_context(prefix: str) -> Iterator[None]:
    """Prepend `prefix` to the message of a TypeError or a ValueError."""
    try:
        yield
    except ParameterError as error:
        raise ParameterError(prefix, *error.args) from None
    except (TypeError, ValueError) as error:
        error_type = TypeError if isinstance(error, TypeError) else ValueError
        raise error_type(f"{prefix}{error}") from None
