import numpy as np
import pytest
import scipy.linalg
from support import ours, refusal

from pstrain.formats.features import mfc, segments
from pstrain.formats.model import parameters

N_CLASS, N_DIM = 7, 6


@pytest.fixture
def labelled(tmp_path):
    """Flags for several chunks of frames, far from the origin, and the frames with their labels."""
    rng = np.random.default_rng(1)
    centres, mixing = 50 + rng.normal(size=(N_CLASS, N_DIM)), rng.normal(size=(N_DIM, N_DIM))
    labels = np.sort(rng.choice([0, 1, 2, 4, 6], 12000))  # later chunks bring new classes
    scales = rng.uniform(0.5, 2, (N_CLASS, N_DIM))[labels]
    frames = (centres[labels] + rng.normal(size=scales.shape) * scales @ mixing).astype(np.float32)
    for n, part in enumerate(np.split(np.arange(len(labels)), 24)):
        mfc.write(tmp_path / f"{n}.mfc", frames[part])
        segments.write_v8(tmp_path / f"{n}.v8_seg", labels[part], np.zeros(len(part), bool))
    (tmp_path / "list").write_text("".join(f"{n}\n" for n in range(24)))
    flags = {"segdir": tmp_path, "cepdir": tmp_path, "ctlfn": tmp_path / "list", "cmn": "none"}
    flags |= {"feat": "1s_c", "ceplen": N_DIM, "outfn": tmp_path / "out"}
    return flags, [frames[labels == label].astype(float) for label in np.unique(labels)], mixing


def test_lda_from_an_alignment_is_scipys_for_any_number_of_threads(labelled):
    flags, groups, _ = labelled
    ours("lda_solve", **flags, nthreads=1)
    alone = flags["outfn"].read_bytes()
    ours("lda_solve", **flags, nthreads=3)
    assert flags["outfn"].read_bytes() == alone
    within = sum(len(group) * np.cov(group.T, bias=True) for group in groups)
    expected = scipy.linalg.eigh(np.cov(np.concatenate(groups).T), within)[1].T[::-1][:4]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    cosines = (parameters.read_transform(flags["outfn"])[:4] * expected).sum(axis=1)
    np.testing.assert_allclose(abs(cosines), 1, atol=1e-5)


def test_mllt_from_an_alignment_undoes_a_mixing_of_independent_sources(labelled):
    flags, _, mixing = labelled
    ours("mllt_solve", **flags)
    product = abs(mixing @ parameters.read_transform(flags["outfn"]).T)
    assert (product.max(axis=0) / np.linalg.norm(product, axis=0) > 0.98).all()


def test_an_alignment_of_other_frames_is_refused(labelled, tmp_path):
    flags = labelled[0]
    segments.write_v8(tmp_path / "3.v8_seg", np.zeros(9, int), np.zeros(9, bool))
    assert "3.v8_seg: has 9 frames, but the features 500" in refusal("lda_solve", **flags)
    assert "either -accumdir or -segdir" in refusal("lda_solve", **flags, accumdir=tmp_path)
