import numpy as np
import pytest
import soundfile
from sounds import RECIPE, bursts, save
from support import ours

from pstrain.formats.features import mfc

STOCK_DEFAULTS = {"remove_silence": False, "vad_threshold": 3.0}  # Debian's differ


def assert_same(ours_path, stock_path, n_value=13, first=0):
    actual, expected = (mfc.read(path, n_value)[first:] for path in (ours_path, stock_path))
    assert len(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3)


@pytest.fixture
def compare(stock, tmp_path):
    def run_both(n_value=13, first=0, **flags):
        ours("sphinx_fe", o=tmp_path / "ours", **flags)
        stock("sphinx_fe", o=tmp_path / "stock", **STOCK_DEFAULTS | flags)
        assert_same(tmp_path / "ours", tmp_path / "stock", n_value, first)

    return run_both


@pytest.fixture(scope="module")
def speech(an4):
    return sorted((an4 / "wav").rglob("cen1*.wav"))[:3]


@pytest.mark.usefixtures("vector_path")
def test_the_recipe_gives_stock_cepstra_for_a_part_of_a_list(stock, an4, tmp_path):
    flags = RECIPE | {"c": an4 / "etc/an4_train.fileids", "di": an4 / "wav", "mswav": True}
    flags |= {"ei": "wav", "eo": "mfc", "part": 2, "npart": 30, "nskip": 5}
    ours("sphinx_fe", do=tmp_path / "ours", **flags)
    stock("sphinx_fe", do=tmp_path / "stock", **STOCK_DEFAULTS | flags)
    our_files, stock_files = (sorted(tmp_path.glob(f"{by}/**/*.mfc")) for by in ("ours", "stock"))
    assert len(our_files) == 31
    for pair in zip(our_files, stock_files, strict=True):
        assert_same(*pair)


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"remove_noise": False, "remove_dc": True, "alpha": 0},
        {"transform": "htk", "lifter": 15, "ncep": 20, "n_value": 20},
        {"frate": 125, "wlen": 0.04, "nfft": 1024},
        {"round_filters": False, "unit_area": False, "doublebw": True},
        {"warp_params": "1.12"},
        {"warp_type": "affine", "warp_params": "0.9 40"},
        {"warp_type": "piecewise_linear", "warp_params": "0.9 5000"},
        {"warp_type": "piecewise_linear", "warp_params": "1.1"},
        {"logspec": True, "lifter": 22, "n_value": 40},
        {"smoothspec": True, "n_value": 40, "first": 10},  # stock's first frames are wrong
    ],
    ids=str,
)
def test_each_option_gives_stock_cepstra(compare, speech, flags):
    compare(i=speech[0], mswav=True, **flags)


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"vad_threshold": 2.0, "remove_noise": False},
        {"vad_startspeech": 5, "vad_prespeech": 8, "vad_postspeech": 12},
    ],
    ids=str,
)
def test_silence_removal_keeps_the_frames_that_stock_keeps(compare, speech, tmp_path, flags):
    pause = np.random.default_rng(0).integers(-9, 9, 20000, np.int16)
    pieces = [piece for path in speech for piece in (soundfile.read(path, dtype="int16")[0], pause)]
    samples = np.concatenate([pause, *pieces])
    compare(i=save(tmp_path / "a.wav", samples), mswav=True, remove_silence=True, **flags)
    assert mfc.count_frames(tmp_path / "ours", 13) < len(samples) / 160 - 200


@pytest.mark.parametrize("channel", [0, 1, 2])
def test_channels_are_picked_and_mixed_as_in_stock(compare, tmp_path, channel):
    path = save(tmp_path / "a.wav", np.column_stack([bursts(seed=1), bursts(seed=2)]))
    compare(i=path, mswav=True, nchans=2, whichchan=channel)


@pytest.mark.parametrize(("flag", "container"), [("nist", "NIST"), ("raw", "RAW")])
def test_nist_and_raw_files(compare, tmp_path, flag, container):
    compare(i=save(tmp_path / "a", format=container, subtype="PCM_16"), **{flag: True})


@pytest.mark.parametrize("transform", ["legacy", "dct", "htk"])
def test_spectra_and_cepstra_convert_as_in_stock(compare, speech, tmp_path, transform):
    ours("sphinx_fe", i=speech[0], o=tmp_path / "spectra", logspec=True)
    compare(i=tmp_path / "spectra", spec2cep=True, transform=transform, lifter=22)
    (tmp_path / "ours").rename(tmp_path / "cepstra")
    compare(i=tmp_path / "cepstra", cep2spec=True, transform=transform, n_value=40)


def test_text_output(stock, speech, tmp_path):
    ours("sphinx_fe", i=speech[0], o=tmp_path / "ours", ofmt="text")
    stock("sphinx_fe", i=speech[0], o=tmp_path / "stock", ofmt="text", **STOCK_DEFAULTS)
    actual, expected = (np.loadtxt(tmp_path / name) for name in ("ours", "stock"))
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
