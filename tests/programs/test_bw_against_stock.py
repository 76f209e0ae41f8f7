"""bw against Debian's, on real speech and on models that Debian's programs trained."""

import re

import numpy as np
import pytest
from stock_models import corpus_flags
from support import model_flags, ours

from pstrain.formats.features import segments
from pstrain.formats.model import counts, mdef, parameters

RECIPE = {"abeam": 1e-90, "bbeam": 1e-10, "varfloor": 1e-4}
SEMI = {"ts2cbfn": ".semi.", "feat": "s2_4x"}
CASES = {
    "flat start": ("flat", {}),
    "ci": ("ci", {"_2passvar": True}),
    "untied": ("untied", {"varfloor": 1}),
    "mixtures": ("tied4", {}),
    "top two": ("tied4", {"topn": 2, "_2passvar": True, "mwfloor": 0.05, "tpfloor": 0.2}),
    "semi": ("semi", SEMI),
    "ptm": ("ptm", SEMI | {"ts2cbfn": ".ptm.", "topn": 16}),
    "viterbi": ("tied4", {"viterbi": True}),
    "arc threshold": ("tied4", {"spthresh": 0.01}),
    "full": ("ci", {"fullvar": True, "diagfull": True, "_2passvar": True}),
    "full one-pass": ("ci", {"fullvar": True}),
    "live mean": ("ci", {"cmn": "live", "cmninit": "50,-2,3"}),
    "a part": ("tied", {"part": 2, "npart": 3}),
    "a run": ("tied", {"nskip": 3, "runlen": 11, "maxuttlen": 300}),
}


def overall(text):
    frames, too_long, total = re.search(r"overall> stats (\d+) \(-(\d+)\) \S+ (\S+)", text).groups()
    return int(frames), int(too_long), float(total)


def some_utterances(root, folder, step=4):
    flags = corpus_flags(root)
    for flag in "ctlfn", "lsnfn":
        lines = flags[flag].read_text().splitlines(keepends=True)
        flags[flag] = folder / flag
        flags[flag].write_text("".join(lines[::step]))
    return flags


def both(stock, folder, **flags):
    """Run both programs; check the likelihood, and return the two sets of counts."""
    (folder / "stock").mkdir()
    flags = {"ts2cbfn": ".cont.", **RECIPE, **flags}
    expected = overall(stock("bw", **flags, accumdir=folder / "stock").out)
    got = overall(ours("bw", **flags, accumdir=folder / "ours", retry="none").out)
    assert expected[0] > 0
    assert got == pytest.approx(expected, rel=1e-5)
    kinds = {"mixw": True, "tmat": True, "gauden": True}
    return counts.read([folder / "ours"], **kinds), counts.read([folder / "stock"], **kinds)


def assert_same_counts(got, expected, first_codebook=0):
    np.testing.assert_allclose(got.tmat, expected.tmat, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(got.mixw, expected.mixw, rtol=1e-3, atol=1e-3)
    got, expected = got.gauden, expected.gauden
    assert got.tables().layout() == expected.tables().layout()
    for mine, its in zip(
        (got.occupancy, *got.first, *got.second),
        (expected.occupancy, *expected.first, *expected.second),
        strict=True,
    ):
        mine, its = (sums[first_codebook:].reshape(-1, sums[0].size) for sums in (mine, its))
        scale = np.abs(its).max(axis=1, keepdims=True) + 1e-3 * np.abs(its).mean()
        assert (np.abs(mine - its) <= 1e-3 * scale).all()


@pytest.mark.parametrize("case", CASES)
def test_likelihood_and_counts(stock, stock_an4, tmp_path, case):
    model, flags = CASES[case]
    flags = some_utterances(stock_an4, tmp_path) | flags
    got, expected = both(stock, tmp_path, hmmdir=stock_an4 / model, **flags)
    # In a continuous CD model, stock sometimes counts a CI senone's Gaussians twice.
    defective = model in ("untied", "tied", "tied4")
    n_ci_senone = mdef.read(stock_an4 / model / "mdef").n_ci_senone
    assert_same_counts(got, expected, n_ci_senone if defective else 0)


@pytest.mark.parametrize(
    "flags",
    [
        {"cmn": "none", "agc": "max"},
        {"agc": "emax"},
        {"agc": "noise", "agcthresh": 5},
        {"varnorm": True},
        {"feat": "s3_1x39"},
        {"feat": "1s_c_d_ld_dd", "svspec": "0-25,39-51"},
        {"feat": "13:1"},
    ],
    ids=str,
)
def test_feature_options(stock, stock_an4, tmp_path, flags):
    flags = some_utterances(stock_an4, tmp_path, 9) | flags
    assert_same_counts(*both(stock, tmp_path, hmmdir=stock_an4 / "flat", **flags))


def test_transforms_and_frame_ranges(stock, stock_an4, tmp_path):
    flags = some_utterances(stock_an4, tmp_path, 9)
    names = flags["ctlfn"].read_text().split()
    flags["ctlfn"].write_text("".join(f"{name} 3 400 {name.split('/')[-1]}\n" for name in names))
    rng = np.random.default_rng(0)
    parameters.write_transform(tmp_path / "lda", np.eye(39) + rng.normal(size=(39, 39)) / 100)
    numbers = [1, 1, 39, *(0.98 * np.eye(39)).ravel(), *rng.normal(size=39), *[1] * 39]
    (tmp_path / "mllr").write_text("\n".join(map(str, numbers)) + "\n")
    flags |= {"lda": tmp_path / "lda", "mllrmat": tmp_path / "mllr"}
    assert_same_counts(*both(stock, tmp_path, hmmdir=stock_an4 / "ci", **flags))


def test_full_covariances_are_scored(stock, stock_an4, tmp_path):
    model = {"moddeffn": stock_an4 / "ci/mdef", **model_flags(tmp_path)}
    flags = corpus_flags(stock_an4) | {"fullvar": True, "_2passvar": True}
    ours("bw", hmmdir=stock_an4 / "ci", accumdir=tmp_path, **flags)
    ours("norm", accumdir=tmp_path, fullvar=True, **model_flags(tmp_path))
    (covariances,) = parameters.read_gaussians(tmp_path / "variances")
    parameters.write_gaussians(tmp_path / "variances", [covariances + 20 * np.eye(39)])
    flags |= some_utterances(stock_an4, tmp_path, 15)
    assert_same_counts(*both(stock, tmp_path, **model, **flags))


def test_segmentations_written_and_obeyed(stock, stock_an4, tmp_path):
    flags = some_utterances(stock_an4, tmp_path, 9) | {"outputfullpath": True}
    names = flags["ctlfn"].read_text().split()
    for name in names:
        (tmp_path / "its" / name).parent.mkdir(parents=True, exist_ok=True)
    for run, folder in (ours, "mine"), (stock, "its"):
        outputs = {"outphsegdir": tmp_path / folder, "accumdir": tmp_path}
        run("bw", hmmdir=stock_an4 / "ci", ts2cbfn=".cont.", **outputs, **flags)
    for name in names:
        mine, its = (segments.read_table(tmp_path / d / f"{name}.phseg") for d in ("mine", "its"))
        assert [(s.first, s.name) for s in mine] == [(s.first, s.name) for s in its]
    flags |= {"phsegdir": tmp_path / "mine"}
    assert_same_counts(*both(stock, tmp_path, hmmdir=stock_an4 / "flat", **flags))


def test_posterior_dump(stock, stock_an4, tmp_path):
    flags = some_utterances(stock_an4, tmp_path, 1000) | RECIPE | {"ts2cbfn": ".cont."}
    dumps = []
    for run in ours, stock:
        run("bw", hmmdir=stock_an4 / "tied4", pdumpdir=tmp_path, accumdir=tmp_path, **flags)
        dumps.append(dump := {})
        for block in next(tmp_path.glob("*.pdump")).read_text().strip().split("\n\n"):
            heading, *rows = block.splitlines()
            for *key, value in map(str.split, rows):
                dump[heading, *key] = dump.get((heading, *key), 0) + float(value)
    mine, its = dumps
    assert len(its) > 200
    assert max(abs(mine.get(key, 0) - value) for key, value in its.items()) < 1e-3


def test_stock_norm_reads_our_counts(stock, stock_an4, tmp_path):
    ours("bw", hmmdir=stock_an4 / "tied4", accumdir=tmp_path, **corpus_flags(stock_an4))
    stock("norm", accumdir=tmp_path, meanfn=tmp_path / "its")
    ours("norm", accumdir=tmp_path, meanfn=tmp_path / "mine")
    mine, its = (parameters.read_means(tmp_path / name) for name in ("mine", "its"))
    np.testing.assert_allclose(mine, its, rtol=1e-6)
