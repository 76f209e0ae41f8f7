"""The stages that lead to a target, and what the settings make of each."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.verify import ModelSize
from pstrain.project import cepstra, early_stop, targets
from pstrain.project.lists import Lists
from pstrain.project.settings import Loop, Settings
from pstrain.project.targets import Places
from pstrain.recipe import checking, models, refining, training, tying
from pstrain.recipe.runner import Run
from pstrain.recipe.settings import CONTINUOUS, PTM, SEMI, Design, Features, Model, Passes, Task

_KINDS = {"continuous": CONTINUOUS, "ptm": PTM, "semi": SEMI}


class Built(NamedTuple):
    task: Task  # with any feature transform
    passes: Passes
    model: Model


def build(
    run: Run,
    settings: Settings,
    lists: Lists,
    places: Places,
    target: str,
    phones: Built | None = None,
) -> Built:
    """Train on `lists.training` up to `target`. `phones` stands in for the ci-1g model.

    It can be called again in one run, with other settings, lists and places.
    """
    run.begin_stage("features")
    whole = cepstra.extract(run, settings, lists.everything)
    task = _task(settings, lists, cepstra.of_part(run, whole, lists.training.fileids))
    chain = _Chain(run, settings, lists, places, task)
    if targets.has_triphones(target):
        chain.check_size()
    path = targets.path_to(target)
    built = phones or chain.flat()
    for name in path[path.index(targets.UNTIED) if phones else 1 :]:
        built = chain.advance(built, name)
    return built


def n_stage(target: str) -> int:
    return 1 + len(targets.path_to(target))


def _task(settings: Settings, lists: Lists, features: Features) -> Task:
    chosen, n_stream = settings.training, len(cepstra.stream_lengths(settings))
    is_plain = settings.features.feature_type == "1s_c_d_dd" and not chosen.lda_dimension
    if is_plain and not chosen.continuous:  # a small codebook cannot cover the whole vector
        width, n_stream = settings.features.num_ceps, 3
        spec = "/".join(f"{n * width}-{(n + 1) * width - 1}" for n in range(n_stream))
        features = replace(features, vectors={**features.vectors, "svspec": spec})
    design = Design(_KINDS[chosen.model_type], chosen.states, chosen.skip_states, n_stream)
    return Task(lists.training, features, design, chosen.multipron)


class _Chain:
    def __init__(
        self, run: Run, settings: Settings, lists: Lists, places: Places, task: Task
    ) -> None:
        self.run, self.settings, self.chosen = run, settings, settings.training
        self.lists, self.places, self.work, self.task = lists, places, places.work, task
        self.definition, self.topology = self.work / "ci.mdef", self.work / "topology"
        self.tying = tying.Tying(self.chosen.senones)
        self.ci = self._passes(self.chosen.ci)
        self.untied = replace(self._passes(self.chosen.untied), first_bw={})
        self.tied = replace(self._passes(self.chosen.tied), tmat_floor=1e-5)

    def _passes(self, loop: Loop) -> Passes:
        return Passes(
            most=loop.n_iterations,
            least=loop.min_iterations,
            threshold=loop.convergence_threshold,
            relative=self.chosen.convergence == "relative",
            abeam=loop.abeam,
            bbeam=loop.bbeam,
            varfloor=loop.varfloor,
            mixw_floor=loop.mixw_floor,
            topn=loop.topn,
            retry=tuple(sorted(set(self.chosen.retry_beam_factor) - {1})),
            max_skipped=self.chosen.max_skip_fraction,
        )

    def check_size(self) -> None:
        chosen = self.chosen
        size = ModelSize(chosen.states, chosen.senones, chosen.n_density, chosen.continuous)
        checking.check(self.run, self.task, size, self.work / "checked", skip_unknown=False)

    def flat(self) -> Built:
        run, task = self.run, self.task
        run.begin_stage(targets.FLAT)
        models.define_phones(run, task.corpus.phones, task.design, self.definition, self.topology)
        if self.chosen.lda_dimension:
            task = self._transformed(self._transformed(task, "lda"), "mllt")
        codebook = None
        if not self.chosen.continuous:
            codebook = models.quantise(run, task, self.chosen.n_density, self.work / "codebook")
        start = self._flat_start(task, self.work / "flat", codebook)
        return Built(task, self.ci, models.copy(run, task, start, self.places.model(targets.FLAT)))

    def _flat_start(self, task: Task, folder: Path, codebook: Model | None = None) -> Model:
        return models.flat_start(self.run, task, self.definition, self.topology, folder, codebook)

    def _transformed(self, task: Task, kind: str) -> Task:
        plain = replace(task, design=replace(task.design, kind=CONTINUOUS))
        passes = replace(self.ci, mixw_floor=1e-5, tmat_floor=1e-5)
        start = self._flat_start(plain, self.work / f"{kind}-flat")
        model = training.train(self.run, plain, passes, start, self.work / f"{kind}-phones")
        refining.solve_transform(self.run, plain, passes, model, self.work / kind)
        return task.transformed(self.work / kind, self.chosen.lda_dimension)

    def advance(self, before: Built, target: str) -> Built:
        """Make `target` from the target before it."""
        self.run.begin_stage(target)
        task, folder = before.task, self.places.model(target)
        if target == targets.UNTIED:
            self.phones = before.model
            self.task = task = replace(task, corpus=self.task.corpus, multipron=self.task.multipron)
            start = self._untied_start()
            model = training.train_untied(self.run, task, self.untied, start, folder)
            return Built(task, self.untied, model)
        start = self._tied_start(before.model) if target == targets.TIED[0] else before.model
        passes = self.tied if targets.has_triphones(target) else self.ci
        size = targets.n_density(target) if self.chosen.continuous else None
        stop = early_stop.planned(self.run, self.settings, self.lists, task, self.work)
        model = training.train(self.run, task, passes, start, folder, size, stop)
        if not self.chosen.continuous:
            models.add_sendump(self.run, model)
        return Built(task, passes, model)

    def _untied_start(self) -> Model:
        seen, folder = self.work / "untied.mdef", self.work / "untied-start"
        tying.define_seen(self.run, self.task, self.tying, seen)
        return models.in_context(self.run, self.task.design, self.phones, seen, folder)

    def _tied_start(self, untied: Model) -> Model:
        run, design, work = self.run, self.task.design, self.work
        questions, trees = work / "questions", work / "trees"
        triphones, tied = work / "triphones.mdef", work / "tied.mdef"
        tying.make_questions(run, design, self.phones, questions)
        tying.build_trees(run, design, self.tying, untied, questions, trees)
        # The whole dictionary, since the decoder may be given any of its words.
        words = replace(self.task.corpus, dictionary=self.lists.dictionary)
        tying.define_all(run, words, design, triphones)
        tying.tie(run, self.tying, questions, trees, triphones, pruned=work / "pruned", tied=tied)
        return models.in_context(run, design, self.phones, tied, work / "tied-start")
