"""Estimate Gaussian mixtures, and the linear transforms of their features."""
