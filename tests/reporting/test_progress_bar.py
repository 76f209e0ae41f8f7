"""The progress bar of the jobs that work outside a project."""

import io

import pytest

from pstrain.reporting import progress_bar


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_bar_is_drawn_only_on_a_terminal(monkeypatch, is_terminal):
    monkeypatch.setattr(progress_bar, "_QUIET_SECONDS", 0)
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    with progress_bar.shown(stream) as advance:
        advance(0.5)
    assert ("%|" in stream.getvalue()) == bool(stream.getvalue()) == is_terminal
