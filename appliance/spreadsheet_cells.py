"""Users' text in a CSV file."""


def as_cell(typed: str) -> str:
    """Escape text for CSV: a spreadsheet would run a cell that begins like a formula."""
    return f"'{typed}" if typed.lstrip().startswith(("=", "+", "-", "@")) else typed
