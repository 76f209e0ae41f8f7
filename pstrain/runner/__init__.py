"""Run steps: reuse finished work, resume, keep logs and show progress."""
