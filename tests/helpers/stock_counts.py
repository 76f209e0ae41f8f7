"""Counts that Debian's bw gathers with the models of `stock_an4`, to adapt and transform with."""

import numpy as np
from stock_models import corpus_flags

from pstrain.formats.model import parameters

KINDS = {"ci": ".cont.", "tied": ".cont.", "tied4": ".cont.", "semi": ".semi.", "ptm": ".ptm."}


def gather(stock, root, once, model, n_utterance=40, two_pass=False):
    """Return a folder of the counts of the first few utterances."""

    def make(folder):
        flags = corpus_flags(root) | {"feat": None if KINDS[model] == ".cont." else "s2_4x"}
        for name in "ctlfn", "lsnfn":
            lines = flags[name].read_text().splitlines(keepends=True)
            flags[name] = folder / name
            flags[name].write_text("".join(lines[:n_utterance]))
        flags |= {"hmmdir": root / model, "ts2cbfn": KINDS[model], "_2passvar": two_pass}
        stock("bw", **flags, accumdir=folder)

    return once(f"counts-{model}-{n_utterance}-{two_pass}", make)


def gather_full(stock, root, once):
    """Return a folder of two-pass, full-covariance counts of the CI model."""

    def make(folder):
        (variances,) = parameters.read_gaussians(root / "ci/variances")
        parameters.write_gaussians(folder / "variances", [variances[..., None] * np.eye(39)])
        model = {"hmmdir": root / "ci", "varfn": folder / "variances", "ts2cbfn": ".cont."}
        full = {"fullvar": True, "diagfull": True, "_2passvar": True}
        stock("bw", **corpus_flags(root), **model, **full, accumdir=folder)

    return once("counts-full", make)
