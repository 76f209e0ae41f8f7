import dataclasses
from pathlib import Path

import numpy as np
import pocketsphinx
import pytest
from sounds import RECIPE, bursts

from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.formats.features import mfc
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.settings import FrontEnd
from pstrain.programs.shared import front_end as flags

SETTINGS = [
    {},
    RECIPE,
    {"samprate": 8000.0, "lowerf": 200, "upperf": 3500, "nfilt": 15, "remove_noise": False},
    {"samprate": 44100, "remove_dc": True, "transform": "htk", "frate": 80, "wlen": 0.03},
    RECIPE | {"alpha": 0.9, "round_filters": False, "unit_area": False, "doublebw": True},
    RECIPE | {"warp_type": "piecewise_linear", "warp_params": "1.1 5000"},
]


def decoder_cepstra(folder, pairs, samples):
    """Return what PocketSphinx computes when `pairs` join its own model's feat.params."""
    shipped = pocketsphinx.Config()["hmm"]
    for name in "mdef", "means", "variances", "sendump", "transition_matrices", "noisedict":
        (folder / name).symlink_to(f"{shipped}/{name}")
    arg_file.write(folder / "feat.params", {"-svspec": "0-12/13-25/26-38", **pairs})
    (folder / "dict").write_text("a AH\n")
    decoder = pocketsphinx.Decoder(
        hmm=str(folder), dict=str(folder / "dict"), keyphrase="a", mfclogdir=str(folder)
    )
    decoder.start_utt()
    decoder.process_raw(samples.tobytes(), full_utt=True)
    decoder.end_utt()
    return mfc.read(next(folder.glob("*.mfc")), 13)


@pytest.mark.parametrize("settings", SETTINGS)
def test_feat_params_make_pocketsphinx_compute_our_cepstra(tmp_path, settings):
    front_end = FrontEnd(**settings)
    theirs = decoder_cepstra(tmp_path, front_end.feat_params(), bursts())
    np.testing.assert_allclose(cepstra(bursts(), front_end), theirs, rtol=0, atol=1e-3)


def test_absent_feat_params_take_the_defaults_of_pocketsphinx(tmp_path):
    pairs = {"-samprate": "8000", "-upperf": "3500", "-nfilt": "20", "-cmn": "batch"}
    ours = cepstra(bursts(), FeatureConfig.from_feat_params(pairs, Path("feat.params")).front_end)
    np.testing.assert_allclose(ours, decoder_cepstra(tmp_path, pairs, bursts()), rtol=0, atol=1e-3)


@pytest.mark.parametrize("settings", [*SETTINGS, {"ncep": 32, "dither": True, "seed": 7}])
def test_feat_params_round_trip(settings):
    front_end = FrontEnd(**settings)
    pairs = front_end.feat_params()
    again = FeatureConfig.from_feat_params(pairs, Path("feat.params")).front_end
    assert again.fft_size == front_end.fft_size
    assert dataclasses.replace(again, nfft=front_end.nfft) == front_end
    assert pairs["-ceplen"] == pairs["-ncep"]


def test_bad_feat_params_are_reported_with_their_file(tmp_path):
    with pytest.raises(InputError, match=r"feat\.params: -nfilt takes a whole number"):
        FeatureConfig.from_feat_params({"-nfilt": "many"}, tmp_path / "feat.params")


def test_flags_and_fields_have_the_same_defaults():
    defaults = {flag.name[1:]: flag.default_value() for flag in flags.FLAGS}
    no_encoder = {"encoder": None, "encoder_checksum": None}
    assert defaults == dataclasses.asdict(FrontEnd(nfft=FrontEnd().fft_size)) | no_encoder


@pytest.mark.parametrize(
    ("settings", "is_recorded"),
    [
        ({}, False),
        ({"samprate": 8000, "upperf": 3500}, True),
        ({"nfft": 1024}, True),
        ({"wlen": 0.015}, True),
    ],
)
def test_the_rate_is_recorded_only_where_the_decoder_needs_it(settings, is_recorded):
    pairs = FrontEnd(**settings).feat_params()
    assert ("-samprate" in pairs, "-nfft" in pairs) == (is_recorded, is_recorded)
    assert {"-remove_noise", "-nfilt", "-transform"} <= pairs.keys()


def test_a_high_rate_gets_an_fft_that_fits_and_the_model_records_it():
    assert FrontEnd(samprate=44100).feat_params()["-nfft"] == "2048"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samprate": 8000}, "-upperf 6855.5 .* -lowerf 200, -upperf 3500"),
        ({"samprate": 16}, "-samprate 16 must be"),
        ({"samprate": 44100, "nfft": 512}, "-nfft 512 .* 1130 samples"),
        ({"nfft": 600}, "power of two"),
        ({"wlen": 25}, "-wlen 25 is in seconds"),
        ({"wlen": 0.005}, "-wlen 0.005"),
        ({"lowerf": 7000}, "-lowerf 7000"),
        ({"nfilt": 200}, "narrower than the bins"),
        ({"nfilt": 10**9}, "-nfilt"),
        ({"ncep": 41}, "-ncep 41"),
        ({"transform": "fft"}, "-transform fft"),
        ({"doublebw": True, "upperf": 8000}, "beyond the spectrum"),
        ({"warp_type": "cubic"}, "-warp_type cubic"),
        ({"warp_params": "0"}, "a positive factor"),
        ({"warp_params": "1,1"}, "a positive factor"),
        ({"warp_type": "affine", "warp_params": "1 -9000"}, "no band"),
        ({"warp_type": "piecewise_linear", "warp_params": "2 5000"}, "past 8000 Hz"),
    ],
)
def test_impossible_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        FrontEnd(**settings)
