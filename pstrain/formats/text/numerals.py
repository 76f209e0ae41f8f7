"""Read a number that a user typed."""

import math


def number_or_nan(text: str) -> float:
    """Return NaN for text that is no number. It then fails the caller's test of its range."""
    try:
        return float(text)
    except ValueError:
        return math.nan
