"""Read a number that a user typed."""

import math


def number_or_nan(text: str | bytes) -> float:
    """Parse a number, or return NaN, which then fails any check of the number's range."""
    try:
        return float(text)
    except ValueError:
        return math.nan
