"""Print Markdown tables row by row, so that a long benchmark shows its progress."""


def print_header(*titles):
    """Print a blank line, the column `titles` and the delimiter row."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    """Print `cells` as one row."""
    print("| " + " | ".join(map(format_cell, cells)) + " |", flush=True)


def format_cell(cell):
    """Return `cell` as text. A float has three significant digits, or no decimals from 100 on."""
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"


def format_ratio(ratio):
    """Return `ratio` as a multiple, such as 1.5×."""
    return f"{format_cell(ratio)}×"
