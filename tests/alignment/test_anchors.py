import numpy as np

from pstrain.alignment import anchors


def test_a_long_text_gets_anchors_where_the_speech_is_heard_badly(monkeypatch):
    monkeypatch.setattr(anchors, "_LONG_TEXT_PHONES", 2000)
    written = np.random.default_rng(0).integers(40, size=3000, dtype=np.int32)
    heard = written.copy()
    heard[1000:2000:5] = 40  # so that no five phones in a row are right
    matches = anchors._matches(heard, written)
    assert (matches[:, 0] == matches[:, 1]).all()
    steps = np.diff(matches[:, 0])
    assert steps.min() > 0 and steps.max() < 30
