"""The training loop: passes of bw and norm until the gain is small, for each mixture size."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pstrain.errors import InputError
from pstrain.formats import count_tables, counts, parameters
from pstrain.hmm.model import ModelPaths
from pstrain.runner import Flags, Run, Step
from pstrain.steps import models
from pstrain.steps.options import TrainingData, TrainingOptions, name_of, parameter_flags

log = logging.getLogger(__name__)

SKIPPED = "skipped_utterances"  # among the logs: those of the latest pass, with reasons

PassRecord = dict[str, Any]  # as in the JSON Lines log
# Given the newest model and the passes so far, says whether to stop. What it adds to the last
# record is kept. It must be a dataclass, whose fields join the loop's fingerprint.
Stop = Callable[[Step, ModelPaths, list[PassRecord]], bool]


def bw_flags(data: TrainingData, options: TrainingOptions, model: ModelPaths) -> Flags:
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
    """Double from the first size, stopping at each of the others: 1, 6 gives 1, 2, 4, 6."""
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
) -> ModelPaths:
    """Train from `start`, first split to `n_density`, and leave a whole model in `folder`."""
    model = ModelPaths.at(folder, start.mdef, n_density or start.n_density)

    def work(step: Step) -> list[PassRecord]:
        loop = _Loop(run, step, data, options, model)
        loop.run_from(start, stop)
        models.publish(step, data, loop.finished(), folder)
        return loop.history

    run.step(
        f"train {name_of(folder)}",
        work,
        uses=(data, options, start, model.n_density, stop),
        makes=models.published_files(model),
    )
    return model


def train_untied(
    run: Run, data: TrainingData, options: TrainingOptions, start: ModelPaths, folder: Path
) -> ModelPaths:
    """Train untied triphones, without warning of the states that get no frames."""
    with run.journal.muting("pstrain.programs.norm"):
        return train(run, data, options, start, folder)


def converged(options: TrainingOptions, likelihoods: Sequence[float]) -> bool:
    if len(likelihoods) >= options.max_iterations:
        return True
    if len(likelihoods) < max(2, options.min_iterations):
        return False
    before, now = likelihoods[-2:]
    return now - before <= options.threshold * (abs(before) if options.relative else 1)


class _Loop:
    def __init__(
        self, run: Run, step: Step, data: TrainingData, options: TrainingOptions, target: ModelPaths
    ) -> None:
        self.run, self.step, self.data, self.options, self.target = run, step, data, options, target
        self.history: list[PassRecord] = step.resumed or []
        self.counts = step.scratch / "counts"
        self.skipped = run.folders.logs / SKIPPED

    def model_after(self, n_pass: int) -> ModelPaths:
        """Return a pass's model. Two folders alternate, so a kill never spoils the last one."""
        return self.target.moved(self.step.scratch / ("odd" if n_pass % 2 else "even"))

    def run_from(self, start: ModelPaths, stop: Stop | None) -> None:
        if self.history:
            self.run.progress.say(f"resuming after pass {len(self.history)}")
        else:
            folders = (self.model_after(n_pass).folder for n_pass in range(2))
            self.step.mkdir(self.counts, *folders, self.skipped.parent)
            start = self._split(start)
        while not (self.history and self.history[-1]["last"]):
            n_done = len(self.history)
            model = self.model_after(n_done + 1)
            record = self._one_pass(self.model_after(n_done) if n_done else start, model)
            self.history.append(record)
            stopped = stop is not None and stop(self.step, model, self.history)
            likelihoods = [each["likelihood"] for each in self.history]
            record["last"] = stopped or converged(self.options, likelihoods)
            last_counts = self.counts.iterdir() if record["last"] else ()  # for `finished`
            self.step.checkpoint(self.history, (*model.parameters, *last_counts))
            self._report(record)

    def finished(self) -> ModelPaths:
        """Return the last pass's model, broadened for the decoder if the options ask for that."""
        n_pass, options = len(self.history), self.options
        if options.variance_scale == 1 and not options.backoff:
            return self.model_after(n_pass)
        flags = {"varscale": options.variance_scale, "backoff": options.backoff or None}
        self._normalise(self.model_after(n_pass), model := self.model_after(n_pass + 1), flags)
        return model

    def _normalise(self, old: ModelPaths, new: ModelPaths, flags: Flags) -> None:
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
        return {"2passvar": self.options.good_start, **({"topn": topn} if topn else {})}

    def _one_pass(self, old: ModelPaths, new: ModelPaths) -> PassRecord:
        started = time.perf_counter()
        # A file that replaces another is sent to the disk at once, and these last only a pass.
        for spent in *self.counts.iterdir(), *new.parameters:
            spent.unlink(missing_ok=True)
        summary = self.step.call(
            "bw",
            bw_flags(self.data, self.options, old),
            {} if self.history else self._first_pass_flags(),
            accumdir=self.counts,
            skipfn=self.skipped,
        )
        if not math.isfinite(summary.log_likelihood):
            raise InputError("the likelihood is not a finite number; check the features")
        self._normalise(old, new, {})
        check_spread(new, self.counts, self.options.varfloor)
        return {
            "model": name_of(self.target.folder),
            "densities": new.n_density,
            "pass": len(self.history) + 1,
            # Seven digits, as bw prints them: the decision to stop must follow from the logs.
            "likelihood": float(f"{summary.log_likelihood:.6e}") / summary.n_frame,
            "frames": summary.n_frame,
            "utterances": summary.n_used,
            "skipped": len(summary.skipped),
            "retried": summary.n_retried,
            "recovered": summary.n_recovered,
            "seconds": time.perf_counter() - started,
        }

    def _report(self, record: PassRecord) -> None:
        self.run.note("pass", **record)
        skips = f", {record['skipped']} skipped" if record["skipped"] else ""
        self.run.progress.tick(
            f"{record['model']} pass {record['pass']}: "
            f"log likelihood {record['likelihood']:.4f} a frame{skips}"
        )
        if record["skipped"] and record["last"]:
            log.warning("utterances skipped: %d; %s says why", record["skipped"], self.skipped)
        before = self.history[max(0, len(self.history) - 2)]
        if (fall := before["likelihood"] - record["likelihood"]) > 1e-4:
            log.warning(
                "%s: the log likelihood fell by %.4f a frame in pass %d, on %d frames after %d",
                *(record["model"], fall, record["pass"], record["frames"], before["frames"]),
            )


def check_spread(model: ModelPaths, accumulated: Path, varfloor: float) -> None:
    """Stop if the Gaussians of most frames have shrunk to points."""
    variances = parameters.read_gaussians(model.variances)[0]
    collapsed = variances.reshape(*variances.shape[:2], -1).max(axis=2) < varfloor
    if not collapsed.any():
        return
    occupancy = counts.read_gauden(accumulated / count_tables.GAUDEN_FILE).occupancy[:, 0]
    if (share := occupancy[collapsed].sum() / occupancy.sum()) > 0.5:
        raise InputError(
            f"the states have collapsed: {share:.0%} of the frames are in Gaussians with no "
            "variance. The audio may be digital silence or a constant tone, or there may be far "
            "too little of it for a model of this size"
        )
