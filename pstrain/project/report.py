"""One self-contained HTML page on how a model's training went."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import transcript
from pstrain.hmm.search import ALIGNMENT
from pstrain.hmm.viterbi import Aligner
from pstrain.model import AcousticModel
from pstrain.project import packaging, plots, screening, targets
from pstrain.project.data_folder import DataFolder
from pstrain.project.evaluation import Evaluation
from pstrain.project.layout import Project
from pstrain.project.training_stages import TrainedModel
from pstrain.reporting import pages
from pstrain.runner import Run, Step
from pstrain.runner.journal import Event, read_events
from pstrain.screening.fit import fit_all
from pstrain.storage import files

N_WORST = 15
MAX_SKIPPED_SHOWN = 100


def page(
    run: Run,
    project: Project,
    lists: DataFolder,
    target: str,
    trained: TrainedModel,
    scores: Evaluation | None,
) -> str:
    """Return the report on a target as HTML."""
    fit, events = _fit(run, trained, target), read_events(project.logs)
    left_out = [line.split("\t", 1) for _, line in files.read_lines(lists.left_out)]
    texts = [" ".join(line.words[1:-1]) for line in transcript.read(lists.training.transcription)]
    used = [(x["fit"], x["id"], texts[n]) for n, x in enumerate(fit["utterances"]) if not x["why"]]
    unaligned = [[x["id"], x["why"]] for x in fit["utterances"] if x["why"]]
    skipped = [*left_out, *unaligned, *screening.set_aside(lists)]
    silence = fit["seconds"].get(SILENCE, 0)
    phones = {name: seconds for name, seconds in fit["seconds"].items() if name != SILENCE}
    stages = targets.stages(target, project.settings.training)
    loops = _loops(events, tuple(stage for stage in stages if stage.startswith(("ci-", "cd-"))))
    times = _times(events, ("corpus", *stages))
    return pages.render(
        "report.html",
        about=project.settings.project,
        facts=packaging.facts(project, target, trained, len(texts)),
        choices=trained.choices,
        scores=scores,
        loops=loops,
        likelihood_plot=loops
        and plots.likelihoods({name: [x["likelihood"] for x in loops[name]] for name in loops}),
        total_time=sum(times.values()),
        time_plot=plots.bars(times, "Seconds"),
        silence=silence,
        speech=sum(phones.values()),
        unseen=[name for name, seconds in phones.items() if not seconds],
        phone_plot=plots.bars(phones, "Seconds of speech"),
        fit_plot=plots.histogram([each[0] for each in used], "Fit of the text"),
        worst=sorted(used)[:N_WORST],
        n_skipped=len(skipped),
        skipped=skipped[:MAX_SKIPPED_SHOWN],
    )


def _fit(run: Run, trained: TrainedModel, target: str) -> Any:
    """Align the training set, and return each utterance's fit and the time in each phone."""
    data, options = trained.data, trained.options

    def work(_: Step) -> dict[str, Any]:
        model = AcousticModel.load(trained.model.folder)
        speech = screening.read(data.corpus, data.features, model.config.vectors, run.n_threads)
        alignment = replace(ALIGNMENT, beam=options.abeam, retry_factors=options.retry)
        fitted = fit_all(Aligner(model.scorer(), alignment), [speech.batches()], run.n_threads)
        frames, utterances = Counter(dict.fromkeys(model.phones, 0)), []
        for (result, path, _frames), (fit,) in fitted:
            why = str(result.problem) if result.problem else None
            utterances.append({"id": result.id, "fit": path and fit, "why": why})
            for phone in path.phones if path else ():
                frames[phone.name] += phone.end - phone.first
        rate = model.front_end.frate
        seconds = {phone: n_frame / rate for phone, n_frame in frames.most_common()}
        return {"seconds": seconds, "utterances": utterances}

    return run.step(f"measure how the text fits {target}", work, uses=trained, makes=[])


def _loops(events: list[Event], stages: tuple[str, ...]) -> dict[str, list[Event]]:
    """Return the passes of the latest training of each target."""
    loops: dict[str, list[Event]] = {stage: [] for stage in stages}
    for event in events:
        if event["event"] == "pass" and event["stage"] in loops:
            loops[event["stage"]][event["pass"] - 1 :] = [event]
    return {stage: history for stage, history in loops.items() if history}


def _times(events: list[Event], stages: tuple[str, ...]) -> dict[str, float]:
    """Add up the latest time of each step. A number in its title may have changed since."""
    steps = {
        (event["stage"], re.sub(r"\S*\d\S*", "", event["title"])): event["seconds"]
        for event in events
        if event["event"] == "step"
    }
    return {stage: sum(t for (of, _), t in steps.items() if of == stage) for stage in stages}
