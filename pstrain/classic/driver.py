"""Choose which stages of a SphinxTrain project to run, and run them."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pstrain.classic import page
from pstrain.classic.names import DECODE, G2P, MLLR, STAGES, VERIFY, Choice
from pstrain.classic.project import ClassicProject
from pstrain.classic.stages import Stages
from pstrain.errors import InputError
from pstrain.hmm.model import ModelPaths
from pstrain.runner import Run, progress
from pstrain.runner import run as runner
from pstrain.steps import features

if TYPE_CHECKING:
    from pstrain.decoding.scoring import ErrorRates
    from pstrain.steps.decoding import DecodingTask

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """The result of `sphinxtrain run`: the model's folder, and the error rates of its tests."""

    model: Path | None  # None if the run did not include the last training stage
    error_rates: "dict[str, ErrorRates]"  # by label, such as "Word error rate"

    def lines(self) -> list[str]:
        """Return the lines that `sphinxtrain run` ends with: error rates and the model's folder."""
        rates = [f"{name}: {totals}" for name, totals in self.error_rates.items()]
        return [*rates, f"Model: {self.model}"] if self.model else rates


def switched_on(project: ClassicProject) -> list[str]:
    """Return the stages that the project's settings enable, in the order in which they run."""
    triphones = project.trains_triphones
    shared_codebooks = not project.continuous
    switches = {
        "comp_feat": True,
        "g2p_train": project.guesses,
        "verify": True,
        "vocab_dict": project.config.is_on("CFG_VOCAB_DICT"),
        "lda_train": project.transforms,
        "mllt_train": project.transforms,
        "vector_quantize": shared_codebooks,
        "falign_ci_hmm": project.trains_aligner,
        "force_align": project.forces_alignment,
        "vtln_align": bool(project.warps),
        "ci_hmm": True,
        "multipron_align": project.realigns,
        "ci_hmm_multipron": project.retrains_ci,
        "cd_hmm_untied": triphones,
        "buildtrees": triphones,
        "prunetree": triphones,
        "cd_hmm_tied": triphones,
        "deleted_interpolation": triphones and shared_codebooks,
        "decode": True,
        "mllr_adapt": project.config.is_on("DEC_CFG_MLLR"),
    }
    return [stage for stage in STAGES if switches.get(_name(stage))]


def _name(stage: str) -> str:
    """Return a stage's name without its number: "20.ci_hmm" gives "ci_hmm"."""
    return stage.rpartition(".")[2]


def run_project(
    project: ClassicProject, choice: Choice, *, n_threads: int | None = None, dry: bool = False
) -> Outcome:
    """Run the stages of a SphinxTrain project, and return the model and its error rates.

    A stage runs if the user selected it in `choice` and the project's settings enable it. The
    current folder must be the project's folder. With `dry`, only show which steps would run.
    """
    enabled = switched_on(project)
    if MLLR in choice.named and MLLR not in enabled:
        enabled.append(MLLR)
    for stage in choice.named:
        if stage not in enabled:
            log.warning("%s is not switched on in this project, so it does nothing", stage)
    wanted = [stage for stage in enabled if stage in choice.stages]
    test = _plan_test(project, choice) if {DECODE, MLLR} & {*wanted} else None
    training = [stage for stage in enabled if stage not in (DECODE, MLLR)]
    shown = dry or project.config.is_verbose()
    display = progress.for_stream(sys.stdout, dict.fromkeys(wanted, 1)) if shown else None
    last_training_stage = [stage for stage in training if "_hmm" in stage][-1]
    model: Path | None = None
    if test:
        _, model = test
    elif last_training_stage in wanted:
        model = project.final_folder()
    with (
        runner.opened(project.folders, progress=display, n_threads=n_threads, dry=dry) as run,
        page.written(run, project.name) as results,
    ):
        _train(Stages(run, project), training, wanted)
        rates = _test(run, project, *test, wanted) if test else {}
        results += Outcome(model, rates).lines()
    return Outcome(model.absolute() if model and not dry else None, rates)


def _train(training: Stages, stages: Sequence[str], wanted: Sequence[str]) -> None:
    """Go through the training stages in order, up to the last one that is in `wanted`.

    `stages` are all the stages that the project enables, and `wanted` are those that the user
    selected. A stage that was not selected does no training. It only finds the files that it made
    in an earlier run, which later stages need.
    """
    n_stage = max((number for number, stage in enumerate(stages, 1) if stage in wanted), default=0)
    for stage in stages[:n_stage]:
        # These two stages always run, because they complete the dictionary and correct the
        # transcripts that training reads.
        training.run.begin_stage(stage, wanted=stage in wanted or stage in (G2P, VERIFY))
        getattr(training, _name(stage))()


def _plan_test(project: ClassicProject, choice: Choice) -> "tuple[DecodingTask, Path] | None":
    """Return the project's decoding test, and the folder of the model to test.

    If the test cannot be run, warn and return None. But if the user named a decoding stage on the
    command line, raise InputError instead.
    """
    from pstrain.classic import decoding_plan

    try:
        return decoding_plan.plan(project)
    except decoding_plan.Untestable as reason:
        if {DECODE, MLLR} & {*choice.named}:
            raise
        log.warning("the model will not be tested: %s", reason)
        return None


def _test(
    run: Run, project: ClassicProject, test: "DecodingTask", folder: Path, wanted: Sequence[str]
) -> "dict[str, ErrorRates]":
    """Decode the test set with the model in `folder`, and return the error rates.

    If the stages in `wanted` include MLLR, adapt the model to each speaker and decode again. The
    keys of the result are labels such as "Word error rate".
    """
    from pstrain.classic import ignored
    from pstrain.steps import decoding

    if not run.dry and not (folder / "mdef").exists():
        raise InputError("there is no model to test yet; train it with: sphinxtrain run", folder)
    config = project.config
    results = config.path("DEC_CFG_RESULT_DIR", "result")
    stem = results / config.get("DEC_CFG_EXPTNAME", default=project.name)
    if not run.dry:
        ignored.report_overruled(project, test, folder)
    rate = "Character error rate" if test.style.characters else "Word error rate"
    run.begin_stage(DECODE)
    rates = {rate: decoding.decode(run, test, folder, stem)}
    if MLLR in wanted:
        run.begin_stage(MLLR)
        transforms = _adapt(run, project, test, folder, stem)
        adapted = decoding.decode(run, test, folder, Path(f"{stem}.mllr"), transforms)
        rates[f"{rate} with MLLR"] = adapted
    return {name: result.rates for name, result in rates.items() if result}


def _adapt(
    run: Run, project: ClassicProject, test: "DecodingTask", folder: Path, stem: Path
) -> Path:
    """Estimate an MLLR transform for each test speaker, and return the folder of transforms.

    Adaptation is unsupervised: it uses the decoder's hypotheses, which are in `stem`.match.
    """
    from pstrain.steps import speaker_mllr

    corpus = replace(
        project.data.corpus,
        fileids=Path(f"{stem}.heard.fileids"),
        transcription=Path(f"{stem}.heard.transcription"),
        dictionary=test.dictionary,
    )
    speaker_mllr.list_hypotheses(run, test, Path(f"{stem}.match"), corpus)
    transforms = Path(f"{stem}.spk")
    data = project.data.with_corpus(corpus)
    if not run.dry and test.cepstra:
        data = replace(data, features=features.use_existing(run, corpus.fileids, test.cepstra))
    elif not run.dry:
        cepstra = replace(data.features, folder=data.features.folder / "test")
        data = replace(data, features=features.extract(run, test.audio, corpus.fileids, cepstra))
    transform = folder / "feature_transform"
    if transform.exists():
        data = data.transformed(transform, None)
    model = ModelPaths.at(folder, folder / "mdef", project.n_final)
    speaker_mllr.adapt_speakers(run, data, project.tied_options(), model, transforms)
    return transforms
