"""Steps that draw something new from one more pass over the corpus with a trained model."""

from pathlib import Path

from pstrain.runner.run import Run
from pstrain.runner.step import Flags, Step
from pstrain.steps import models
from pstrain.steps.options import ModelPaths, TrainingData, TrainingOptions
from pstrain.steps.training import bw_flags


def solve_transform(
    run: Run, task: TrainingData, passes: TrainingOptions, model: ModelPaths, transform: Path
) -> None:
    """Solve for LDA; or, if the task's features are transformed already, for MLLT on top."""
    features = task.features

    def work(step: Step) -> None:
        step.mkdir(step.scratch, transform.parent)
        flags = bw_flags(task, passes, model)
        step.call("bw", flags, fullvar=True, diagfull=True, accumdir=step.scratch)
        solve: Flags = {"accumdir": step.scratch, "outfn": transform}
        if features.transform:
            step.call("mllt_solve", solve, lda=features.transform, ldadim=features.n_dimension)
        else:
            step.call("lda_solve", solve)

    run.step(f"solve {transform.name}", work, uses=(task, passes, model), makes=[transform])


def segment_phones(
    run: Run,
    task: TrainingData,
    passes: TrainingOptions,
    model: ModelPaths,
    folder: Path,
    *,
    by_path: bool = False,
) -> None:
    """Write each utterance's phone segmentation."""

    def work(step: Step) -> None:
        step.mkdir(folder)
        step.call(
            "bw", bw_flags(task, passes, model), outphsegdir=folder, outputfullpath=by_path or None
        )

    run.step("segment into phones", work, uses=(task, passes, model), makes=[folder])


def interpolate(
    run: Run, task: TrainingData, passes: TrainingOptions, source: ModelPaths, folder: Path
) -> ModelPaths:
    """Smooth the weights of shared codebooks by deleted interpolation over the corpus's halves."""
    model = source.moved(folder)

    def work(step: Step) -> None:
        halves = step.scratch / "1", step.scratch / "2"
        step.mkdir(*halves)
        for part, half in enumerate(halves, 1):
            step.call(
                "bw",
                bw_flags(task, passes, source),
                dict.fromkeys(("meanreest", "varreest", "tmatreest"), False),
                part=part,
                npart=len(halves),
                accumdir=half,
            )
        smoothed = source._replace(mixture_weights=step.scratch / "mixture_weights")
        step.call(
            "delint",
            accumdirs=halves,
            moddeffn=source.mdef,
            mixwfn=smoothed.mixture_weights,
            cilambda=0.9,
            maxiter=4000,
        )
        models.publish(step, task, smoothed, folder)
        models.write_sendump(step, model)

    makes = [*models.published_files(model), folder / "sendump"]
    run.step("deleted interpolation", work, uses=(task, passes, source), makes=makes)
    return model
