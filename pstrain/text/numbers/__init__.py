"""Expand numbers, times, dates, money and units into the words that are spoken."""
