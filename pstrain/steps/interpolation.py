"""The step that smooths mixture weights by deleted interpolation."""

from pathlib import Path

from pstrain.hmm.model import ModelPaths
from pstrain.runner import Run, Step
from pstrain.steps import models
from pstrain.steps.options import TrainingData, TrainingOptions
from pstrain.steps.training import bw_flags


def interpolate(
    run: Run, data: TrainingData, options: TrainingOptions, source: ModelPaths, folder: Path
) -> ModelPaths:
    """Smooth the mixture weights of `source`, and return the new model, which is in `folder`.

    This is for semi-continuous and PTM models. Counts are collected separately on two halves of the
    corpus. Deleted interpolation uses them to decide how far each senone's weights move towards the
    weights of its context-independent phone.
    """
    model = source.moved(folder)

    def work(step: Step) -> None:
        halves = step.scratch / "1", step.scratch / "2"
        step.mkdir(*halves)
        for part, half in enumerate(halves, 1):
            step.call(
                "bw",
                bw_flags(data, options, source),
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
        models.publish(step, data, smoothed, folder)
        models.write_sendump(step, model)

    makes = [*models.published_files(data, model), folder / "sendump"]
    run.step("deleted interpolation", work, uses=(data, options, source), makes=makes)
    return model
