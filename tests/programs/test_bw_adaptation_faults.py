"""Slips on bw's command line that cost a whole pass elsewhere."""

import pytest
import toy
from support import attempt


@pytest.fixture
def flags(tmp_path):
    return toy.project(tmp_path, ["<s> AB C </s>", "<s> BA </s>"])


def test_a_variance_normalisation_that_the_model_lacks_is_named(flags, tmp_path):
    (tmp_path / "feat.params").write_text("-feat 3\n-ceplen 3\n-cmn batch\n-varnorm no\n")
    assert "-varnorm differs from the model's" in attempt("bw", **flags, varnorm=True).err


def test_a_folder_of_counts_that_cannot_be_made_fails_before_the_pass(flags, tmp_path):
    (tmp_path / "file").touch()
    outcome = attempt("bw", **flags, accumdir=tmp_path / "file/counts")
    assert outcome.status != 0 and str(tmp_path / "file") in outcome.err
    assert "utt>" not in outcome.out
