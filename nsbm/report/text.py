"""Formatting of counts, sentences and names."""

import re

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def format_sentence(text: str) -> str:
    """Return `text` with an initial capital and one final period."""
    return text[:1].upper() + text[1:].rstrip(".") + "."


def escape_control_characters(value: object) -> str:
    """Return `value` as text, with a backslash escape for each character that XML forbids."""
    return _INVALID_XML_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], str(value))
