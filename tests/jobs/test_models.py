import shutil

import classic_projects
import pytest

from pstrain.errors import InputError
from pstrain.jobs.adapt import adapt
from pstrain.jobs.align import align
from pstrain.jobs.gop import gop
from pstrain.model import AcousticModel

SHARED = {"CFG_INITIAL_NUM_DENSITIES": 8, "CFG_FINAL_NUM_DENSITIES": 8}
KINDS = {
    "semi": {"CFG_HMM_TYPE": ".semi.", **SHARED},
    "lda": {"CFG_LDA_MLLT": "yes", "CFG_LDA_DIMENSION": 20},
    "full": {"CFG_FULLVAR": "yes", "CFG_FINAL_NUM_DENSITIES": 1, "CFG_CD_TRAIN": "no"},
    "five": {"CFG_STATESPERHMM": 5, "CFG_SKIPSTATE": "yes"},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_adapts_and_scores(once, make_corpus, tmp_path, kind):
    own = classic_projects.Project.create(tmp_path / "p", classic_projects.demo_corpus(once))
    trained = own.set(**KINDS[kind]).train().out.partition("Model: ")[2].splitlines()[0]
    corpus = make_corpus(10, "rms")
    result = adapt(own / trained, **corpus.arguments, output=tmp_path / "new", method="both")
    assert result.log_likelihood.after > result.log_likelihood.before
    scores = gop(tmp_path / "new", audio=corpus.audio, transcription=corpus.text)
    verdicts = [phone.is_correct for each in scores.utterances for phone in each.phones]
    assert sum(verdicts) > 0.7 * len(verdicts)


def test_en_us_brings_its_own_features_and_dictionary():
    folder = AcousticModel.load("en-us")
    assert folder.config.vectors.lengths == folder.stream_lengths == (13, 13, 13)
    assert (folder.front_end.nfilt, folder.front_end.remove_noise) == (25, True)
    assert folder.dictionary.name == "cmudict-en-us.dict"


def test_the_default_dictionary_is_the_models(model, corpus):
    speech = {"audio": corpus.audio, "transcription": corpus.text}
    with pytest.raises(InputError, match="give --dictionary"):
        align(model, **speech)
    shutil.copyfile(corpus.dictionary, model / "dictionary.dict")
    assert align(model, **speech) == align(model, **corpus.arguments)


def test_features_that_do_not_fit_the_model_are_named(model):
    with (model / "feat.params").open("a") as stream:
        stream.write("-svspec 0-12/13-25/26-38\n")
    with pytest.raises(InputError, match=r"feat.params: .* it needs no -svspec"):
        AcousticModel.load(model)


def test_a_live_mean_is_replaced_by_each_recordings_own(model, corpus):
    expected = align(model, **corpus.arguments)
    with (model / "feat.params").open("a") as stream:
        stream.write("-cmn live\n")
    assert align(model, **corpus.arguments) == expected


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither en-us nor a model folder"):
        AcousticModel.load(tmp_path)


def test_a_project_is_refused_with_the_name_of_its_model(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mdef").touch()
    with pytest.raises(InputError) as caught:
        AcousticModel.load(tmp_path)
    assert caught.value.cause.endswith(f"there is a model in {tmp_path / 'model'}")
