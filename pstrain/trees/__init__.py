"""Triphones, and the decision trees that tie their states."""
