"""Read out numbers, times, dates, money and units."""
