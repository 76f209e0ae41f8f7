"""The Baum-Welch training loop.

In each pass, the program bw collects counts and the program norm re-estimates the model from them.
Passes repeat until the likelihood stops improving. An interrupted loop resumes after its last
complete pass.

With larger mixtures, a step's first pass is a full search, and each pass gives its bands (see
hmm/bands.py) to the next. Bands never outlast a step, so what they left out can return.
"""

import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pstrain.errors import InputError
from pstrain.formats.model import count_tables, counts, parameters
from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS
from pstrain.runner import Flags, Run, Step
from pstrain.steps import models
from pstrain.steps.options import TrainingData, TrainingOptions, name_of, parameter_flags

log = logging.getLogger(__name__)

# The log file that lists the utterances which the latest pass skipped, with the reasons.
SKIPPED = "skipped_utterances"
_FALL_TOLERANCE = 1e-4  # in log likelihood per frame; a smaller fall may be only rounding
# Smaller mixtures use no bands. They still move the alignment far, and their full search is cheap.
_BANDED_DENSITIES = 4
_MAX_COLLAPSED = 0.5  # the largest fraction of frames allowed in Gaussians with no variance

PassRecord = dict[str, Any]  # the statistics of one pass, as written to the JSON Lines log
# An extra stopping rule. It gets the newest model and the records of the passes so far, and returns
# True to stop training. It may add fields to the last record, and they are saved. The rule must be
# a dataclass, because its fields become part of the step's fingerprint.
Stop = Callable[[Step, ModelPaths, list[PassRecord]], bool]


def bw_flags(data: TrainingData, options: TrainingOptions, model: ModelPaths) -> Flags:
    """Return the flags with which bw collects counts for `model` on the training data."""
    corpus = data.corpus
    return {
        "moddeffn": model.mdef,
        "ts2cbfn": data.topology.kind,
        **parameter_flags(model),
        "dictfn": corpus.dictionary,
        "fdictfn": corpus.fillers,
        "ctlfn": corpus.fileids,
        "lsnfn": corpus.transcription,
        **data.features.flags(),
        "multipron": data.multipron,
        "fullvar": data.topology.full_covariance,
        "2passvar": True,
        "abeam": options.abeam,
        "bbeam": options.bbeam,
        "varfloor": options.varfloor,
        "mwfloor": options.mixw_floor,
        "tpfloor": options.tmat_floor,
        "topn": min(options.topn or model.n_density, model.n_density),
        "retry": options.retry or "none",
        "maxskip": options.max_skipped,
        "timing": False,
        "perutt": False,
        "optsil": options.optional_silence or None,
        "decodercontexts": options.decoder_contexts or None,
        "viterbi": options.viterbi or None,
        "diagfull": options.diagonal_scoring or None,
        "phsegdir": options.phone_segments,
    }


def mixture_sizes(*milestones: int) -> list[int]:
    """Return the numbers of Gaussians per mixture at which to train, in increasing order.

    `milestones` are numbers that must be in the result. The sequence starts at the first of them
    and doubles, but it never jumps over a later one. For example, 1 and 6 give [1, 2, 4, 6].
    """
    sizes = [milestones[0]]
    for milestone in milestones:
        while sizes[-1] < milestone:
            sizes.append(min(2 * sizes[-1], milestone))
    return sizes


def train(
    run: Run,
    data: TrainingData,
    options: TrainingOptions,
    start: ModelPaths,
    folder: Path,
    n_density: int | None = None,
    stop: Stop | None = None,
    temperature: float = 1,
) -> ModelPaths:
    """Train the model `start` to convergence, and return the new model, which is in `folder`.

    If `n_density` is given, the mixtures are first split to that many Gaussians. `stop` is an
    optional function that is called after each pass, and returns True to end training early. The
    folder gets every file that PocketSphinx needs, tempered by `temperature`.
    """
    model = ModelPaths.at(folder, start.mdef, n_density or start.n_density)

    def work(step: Step) -> list[PassRecord]:
        loop = _Loop(run, step, data, options, model)
        loop.run_from(start, stop)
        models.publish(step, data, loop.finished(temperature), folder)
        return loop.history

    uses = data, options, start, model.n_density, stop, temperature
    run.step(
        f"train {name_of(folder)}",
        work,
        uses=uses,
        makes=models.published_files(data, model),
    )
    return model


def train_untied(
    run: Run, data: TrainingData, options: TrainingOptions, start: ModelPaths, folder: Path
) -> ModelPaths:
    """Train a model of untied triphones as `train` does, but show fewer warnings.

    The re-estimation program, norm, warns about states that get no frames. Many untied states get
    none. That is normal, so norm's warnings are kept off the console.
    """
    with run.journal.muting("pstrain.programs.norm"):
        return train(run, data, options, start, folder)


def converged(options: TrainingOptions, likelihoods: Sequence[float]) -> bool:
    """Return whether training should stop, given the log likelihood per frame of each pass."""
    if len(likelihoods) >= options.max_iterations:
        return True
    if len(likelihoods) < max(2, options.min_iterations):
        return False
    before, now = likelihoods[-2:]
    return now - before <= options.threshold * (abs(before) if options.relative else 1)


class _Loop:
    """The Baum-Welch passes of one training step. `target` is the model that they will produce."""

    def __init__(
        self, run: Run, step: Step, data: TrainingData, options: TrainingOptions, target: ModelPaths
    ) -> None:
        self.run = run
        self.step = step
        self.data = data
        self.options = options
        self.target = target
        self.history: list[PassRecord] = step.resumed or []
        self.counts = step.scratch / "counts"
        self.skipped = run.folders.logs / SKIPPED

    def model_after(self, n_pass: int) -> ModelPaths:
        """Return the paths of the model that pass number `n_pass` writes.

        Odd and even passes use different folders. If the process is killed during a pass, the model
        of the previous pass is therefore still complete.
        """
        return self.target.moved(self.step.scratch / ("odd" if n_pass % 2 else "even"))

    def bands_after(self, n_pass: int) -> Path | None:
        """Return the file of the bands that pass number `n_pass` writes, if bands are used."""
        can_use_bands = self.data.topology.kind == CONTINUOUS and not self.options.viterbi
        if not can_use_bands or self.target.n_density < _BANDED_DENSITIES:
            return None
        return self.model_after(n_pass).folder / "bands"

    def run_from(self, start: ModelPaths, stop: Stop | None) -> None:
        """Run Baum-Welch passes from the model `start`, and save a checkpoint after each pass.

        The passes end at convergence, at the maximum number, or when the function `stop` returns
        True.
        """
        if self.history:
            self.run.progress.say(f"resuming after pass {len(self.history)}")
        else:
            folders = (self.model_after(n_pass).folder for n_pass in range(2))
            self.step.mkdir(self.counts, *folders, self.skipped.parent)
            start = self._split(start)
        while not (self.history and self.history[-1]["last"]):
            n_done = len(self.history)
            model = self.model_after(n_done + 1)
            old = self.model_after(n_done) if n_done else start
            bands = self.bands_after(n_done) if n_done else None
            record = self._one_pass(old, model, bands)
            self.history.append(record)
            stopped = stop is not None and stop(self.step, model, self.history)
            likelihoods = [past["likelihood"] for past in self.history]
            record["last"] = stopped or converged(self.options, likelihoods)
            if record["last"] or not n_done:  # the check is too slow to repeat in every pass
                check_not_collapsed(model, self.counts, self.options.varfloor)
            # `finished` may need the counts of the last pass, so the checkpoint includes them.
            last_counts = self.counts.iterdir() if record["last"] else ()
            needs = *model.parameters, self.bands_after(n_done + 1), *last_counts
            self.step.checkpoint(self.history, filter(None, needs))
            self._report(record)

    def finished(self, temperature: float) -> ModelPaths:
        """Return the trained model, after the final adjustments that were asked for.

        They scale the variances, mix a Gaussian of the base phone into each senone (back-off), and
        temper the model.
        """
        n_pass = len(self.history)
        options = self.options
        if options.variance_scale == 1 and not options.backoff and temperature == 1:
            return self.model_after(n_pass)
        flags = {
            "varscale": options.variance_scale,
            "backoff": options.backoff or None,
            "temperature": None if temperature == 1 else temperature,
        }
        model = self.model_after(n_pass + 1)
        self._normalise(self.model_after(n_pass), model, flags)
        return model

    def _normalise(self, old: ModelPaths, new: ModelPaths, flags: Flags) -> None:
        """Estimate the model `new` from the Baum-Welch counts of the latest pass.

        The program norm does this, and `flags` are extra flags for it. If the options ask for it, a
        Gaussian that got no frames keeps its values from the previous model, `old`.
        """
        self.step.call(
            "norm",
            parameter_flags(new),
            {"inmeanfn": old.means, "invarfn": old.variances} if self.options.keep_unseen else {},
            flags,
            accumdir=self.counts,
            varprior=self.options.variance_prior or None,
            moddeffn=new.mdef,
            fullvar=self.data.topology.full_covariance,
        )

    def _split(self, source: ModelPaths) -> ModelPaths:
        """Return the model `source` with its Gaussians split to the mixture size being trained."""
        if source.n_density == self.target.n_density:
            return source
        split = self.model_after(0)
        self.step.call(
            "inc_comp",
            {
                **parameter_flags(source, "in"),
                "intmatfn": None,
                **parameter_flags(split, "out"),
                "outtmatfn": None,
            },
            mincount=self.options.frames_per_density or None,
            ninc=split.n_density - source.n_density,
            dcountfn=source.mixture_weights,
            fullvar=self.data.topology.full_covariance,
        )
        return split._replace(transition_matrices=source.transition_matrices)

    def _first_pass_flags(self) -> Flags:
        topn = self.options.first_topn
        flags = {"2passvar": self.options.good_start}
        return {**flags, "topn": topn} if topn else flags

    def _one_pass(self, old: ModelPaths, new: ModelPaths, bands: Path | None) -> PassRecord:
        """Re-estimate the model `old` into `new`, and return the statistics of the pass."""
        started = time.perf_counter()
        new_bands = self.bands_after(len(self.history) + 1)
        # Delete the old files first. When a file replaces another, the file system writes it to
        # disk at once. That is slow, and needless for files that last only one pass.
        for stale in filter(None, (*self.counts.iterdir(), *new.parameters, new_bands)):
            stale.unlink(missing_ok=True)
        summary = self.step.call(
            "bw",
            bw_flags(self.data, self.options, old),
            {} if self.history else self._first_pass_flags(),
            {"inbandfn": bands, "outbandfn": new_bands} if new_bands else {},
            accumdir=self.counts,
            skipfn=self.skipped,
        )
        if not math.isfinite(summary.log_likelihood):
            raise InputError("the likelihood is not a finite number; check the features")
        self._normalise(old, new, {})
        return {
            "model": name_of(self.target.folder),
            "densities": new.n_density,
            "pass": len(self.history) + 1,
            # Round to the seven digits that bw prints, so that the logs explain when training ends.
            "likelihood": float(f"{summary.log_likelihood:.6e}") / summary.n_frame,
            "frames": summary.n_frame,
            "utterances": summary.n_used,
            "skipped": len(summary.skipped),
            "retried": summary.n_retried,
            "recovered": summary.n_recovered,
            "seconds": time.perf_counter() - started,
        }

    def _report(self, record: PassRecord) -> None:
        """Log one Baum-Welch pass, and warn if utterances were skipped or the likelihood fell."""
        self.run.note("pass", **record)
        skips = f", {record['skipped']} skipped" if record["skipped"] else ""
        line = (
            f"{record['model']} pass {record['pass']}: "
            f"log likelihood {record['likelihood']:.4f} a frame{skips}"
        )
        log.info("%s", line)
        self.run.progress.tick(line)
        if record["skipped"] and record["last"]:
            log.warning("utterances skipped: %d; %s says why", record["skipped"], self.skipped)
        before = self.history[max(0, len(self.history) - 2)]
        fall = before["likelihood"] - record["likelihood"]
        if fall > _FALL_TOLERANCE:
            log.warning(
                "%s: the log likelihood fell by %.4f a frame in pass %d, on %d frames after %d",
                record["model"],
                fall,
                record["pass"],
                record["frames"],
                before["frames"],
            )


def check_not_collapsed(model: ModelPaths, accumulated: Path, varfloor: float) -> None:
    """Raise InputError if most frames belong to Gaussians whose variance has collapsed.

    A Gaussian has collapsed if its variance is below `varfloor` in every dimension. `accumulated`
    is the folder of the counts that the model was estimated from.
    """
    variances = parameters.read_gaussians(model.variances)[0]
    collapsed = variances.reshape(*variances.shape[:2], -1).max(axis=2) < varfloor
    if not collapsed.any():
        return
    occupancy = counts.read_gauden(accumulated / count_tables.GAUDEN_FILE).occupancy[:, 0]
    share = occupancy[collapsed].sum() / occupancy.sum()
    if share > _MAX_COLLAPSED:
        raise InputError(
            f"the states have collapsed: {share:.0%} of the frames are in Gaussians with no "
            "variance. The audio may be digital silence or a constant tone, or there may be far "
            "too little of it for a model of this size"
        )
