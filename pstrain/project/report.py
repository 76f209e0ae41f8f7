"""Make the HTML page of `pstrain report`, which shows how a model's training went."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from pstrain.alignment.fit import fit_all
from pstrain.decoding.keyword_scores import Detections, KeywordScores
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import transcript
from pstrain.hmm.search import ALIGNMENT
from pstrain.hmm.viterbi import Aligner
from pstrain.model import AcousticModel
from pstrain.project import packaging, plots, screening, targets
from pstrain.project.application_tests import ApplicationTest
from pstrain.project.data_folder import DataFolder
from pstrain.project.evaluation import Evaluation
from pstrain.project.layout import Project
from pstrain.project.training_stages import TrainedModel
from pstrain.reporting import pages
from pstrain.runner import Run, Step
from pstrain.runner.journal import Event, read_events
from pstrain.storage import files

N_WORST = 15  # how many of the worst-fitting utterances are listed
MAX_MISTAKES_SHOWN = 100  # how many mistakes of a grammar are listed
MAX_SKIPPED_SHOWN = 100  # how many skipped utterances are listed


def page(
    run: Run,
    project: Project,
    lists: DataFolder,
    target: str,
    trained: TrainedModel,
    scores: Evaluation | None,
) -> str:
    """Return the HTML training report of the model `target`. `scores` is None if untested."""
    fit = _fit(run, trained, target)
    events = read_events(project.logs)
    left_out = [line.split("\t", 1) for _, line in files.read_lines(lists.left_out)]
    texts = [" ".join(line.words[1:-1]) for line in transcript.read(lists.training.transcription)]
    used = []
    unaligned = []
    for utterance, text in zip(fit["utterances"], texts, strict=True):
        if utterance["why"]:
            unaligned.append([utterance["id"], utterance["why"]])
        else:
            used.append((utterance["fit"], utterance["id"], text))
    skipped = [*left_out, *unaligned, *screening.set_aside(lists)]
    silence = fit["seconds"].get(SILENCE, 0)
    phones = {name: seconds for name, seconds in fit["seconds"].items() if name != SILENCE}
    as_trained = replace(project.settings.training, densities=trained.model.n_density)
    stages = targets.stages(target, as_trained)
    loops = _loops(events, tuple(stage for stage in stages if stage.startswith(("ci-", "cd-"))))
    likelihoods = {name: [event["likelihood"] for event in loops[name]] for name in loops}
    times = _times(events, ("corpus", *stages))
    commands = keywords = None
    if lists.has_test_set():
        commands, keywords = ApplicationTest(run, project, lists, target).repeat()
    return pages.render(
        "report.html",
        about=project.settings.project,
        facts=packaging.facts(project, target, trained, len(texts)),
        choices=trained.choices,
        scores=scores,
        commands=commands,
        mistakes=commands.mistakes[:MAX_MISTAKES_SHOWN] if commands else [],
        keywords=keywords,
        keyword_plot=_keyword_plot(keywords) if keywords and keywords.n_spoken else None,
        loops=loops,
        likelihood_plot=plots.likelihoods(likelihoods) if loops else None,
        total_time=sum(times.values()),
        time_plot=plots.bars(times, "Seconds"),
        silence=silence,
        speech=sum(phones.values()),
        unseen=[name for name, seconds in phones.items() if not seconds],
        phone_plot=plots.bars(phones, "Seconds of speech"),
        fit_plot=plots.histogram([value for value, _id, _text in used], "Fit of the text"),
        worst=sorted(used)[:N_WORST],
        n_skipped=len(skipped),
        skipped=skipped[:MAX_SKIPPED_SHOWN],
    )


def _keyword_plot(scores: KeywordScores) -> str:
    def point(counts: Detections) -> tuple[float, float]:
        return counts.false_alarms / scores.hours, 100 * counts.found / scores.n_spoken

    curves = {
        "Thresholds, in PocketSphinx": list(map(point, scores.by_threshold)),
        "Minimum confidence, in pstrain": list(map(point, scores.by_confidence)),
    }
    marks = {"Your list": point(scores.given)}
    if scores.tuned_list:
        marks["Tuned list"] = point(scores.tuned)
    return plots.trade_off(curves, marks)


def _fit(run: Run, trained: TrainedModel, target: str) -> Any:
    """Align the training set with the trained model, and return two results in a dictionary.

    "seconds" maps each phone to its total duration. "utterances" has an entry for each utterance,
    with three keys. "id" names it, "fit" scores how well its text matches its audio, and "why" is
    the reason that it could not be aligned, or None.
    """
    data = trained.data
    options = trained.options

    def work(_: Step) -> dict[str, Any]:
        model = AcousticModel.load(trained.model.folder)
        speech = screening.read(data.corpus, data.features, model.config.vectors, run.n_threads)
        alignment = replace(ALIGNMENT, beam=options.abeam, retry_factors=options.retry)
        fitted = fit_all(Aligner(model.scorer(), alignment), [speech.batches()], run.n_threads)
        frames = Counter(dict.fromkeys(model.phones, 0))
        utterances = []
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
    """Return the logged Baum-Welch passes of each training stage, from its latest training."""
    loops: dict[str, list[Event]] = {stage: [] for stage in stages}
    for event in events:
        if event["event"] == "pass" and event["stage"] in loops:
            # A pass replaces the same pass of an earlier run, and all the passes after that one.
            loops[event["stage"]][event["pass"] - 1 :] = [event]
    return {stage: history for stage, history in loops.items() if history}


def _times(events: list[Event], stages: tuple[str, ...]) -> dict[str, float]:
    """Return the seconds that each stage took, counting only the last run of each step.

    Numbers in the steps' titles are ignored, because they can differ between runs of one step.
    """
    steps = {
        (event["stage"], re.sub(r"\S*\d\S*", "", event["title"])): event["seconds"]
        for event in events
        if event["event"] == "step"
    }
    totals = dict.fromkeys(stages, 0.0)
    for (stage, _title), seconds in steps.items():
        if stage in totals:
            totals[stage] += seconds
    return totals
