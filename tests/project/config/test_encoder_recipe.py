"""The rules for a model with an encoder, and the advice to train one."""

from pathlib import Path

import pytest

from pstrain.decoding.scoring import Rate
from pstrain.project.config.encoder_recipe import EncoderRecipe, EncoderTraits
from pstrain.project.config.recipe import CorpusTraits
from pstrain.project.config.settings import EncoderSettings, Settings, TrainingSettings
from pstrain.project.evaluation import Evaluation

ENGLISH = "AA1 AE0 B CH D DH ER0 IY1 NG SH SIL".split()  # noqa: SIM905
LETTERS = [*"abdefgiklmnoprstuvwyz", "SIL"]
WHISPER = EncoderTraits("whisper", 6)


def chosen(encoder=WHISPER, phones=ENGLISH, layers=None, n_word=3000, **training):
    settings = Settings(
        encoder=EncoderSettings("name", layers), training=TrainingSettings(**training)
    )
    return EncoderRecipe(settings, CorpusTraits(1, 10, n_word), encoder, phones).settings


@pytest.mark.parametrize(
    ("encoder", "phones", "layers"),
    [
        (WHISPER, ENGLISH, (6,)),
        (WHISPER, [phone.lower() for phone in ENGLISH], (6,)),
        (WHISPER, LETTERS, (3, 4)),
        (EncoderTraits("whisper", 1), LETTERS, (1,)),
        (EncoderTraits("wav2vec2", 12), ENGLISH, (6, 8)),
    ],
)
def test_the_layers_suit_the_encoder_and_the_language(encoder, phones, layers):
    assert chosen(encoder, phones).encoder.layers == layers
    assert chosen(encoder, phones, layers=(2,)).encoder.layers == (2,)


def test_only_a_small_vocabulary_gets_lone_words_and_shared_variances():
    small = chosen(n_word=100)
    assert small.encoder.lone_words and small.training.pooled_variance_frames > 100_000
    assert chosen(n_word=100, variance_prior=0).training.pooled_variance_frames == 0
    large = chosen(n_word=600)
    assert not large.encoder.lone_words and large.training.pooled_variance_frames == 40


def test_there_are_copies_only_if_the_user_asks_for_them():
    assert chosen().training.augmented_copies() == []
    assert len(chosen(copies=1).training.augmented_copies()) == 1
    assert any(copy.seed for copy in chosen(noises="noises").training.augmented_copies())


@pytest.mark.parametrize(
    ("rate", "has_encoder", "is_advised"),
    [(0.3, False, True), (0.1, False, False), (0.3, True, False)],
)
def test_an_encoder_is_advised_for_a_bad_ordinary_model(rate, has_encoder, is_advised):
    rates = [Rate(round(100 * rate), 100, rate, 0, 1)] * 3
    result = Evaluation(*rates, 0, [], None, Path(), has_encoder=has_encoder)
    assert any("--encoder" in line for line in result.remarks) == is_advised
