"""The stages that lead to a target, and what the settings make of each."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS, PTM, SEMI
from pstrain.project import cepstra, early_stop, targets
from pstrain.project.config import recipe
from pstrain.project.config.recipe import RuleChoice
from pstrain.project.config.settings import (
    PLAIN_FEATURE_TYPE,
    PLAIN_UPPER_HZ,
    Copy,
    FeatureSettings,
    LoopSettings,
    Settings,
    TrainingSettings,
)
from pstrain.project.data_folder import DataFolder
from pstrain.project.targets import TargetPaths
from pstrain.runner import Run
from pstrain.steps import augmentation, checking, models, training, transforms, tying
from pstrain.steps.model_size import ModelSize
from pstrain.steps.options import FeatureSet, Topology, TrainingData, TrainingOptions
from pstrain.steps.transforms import Labels

_KINDS = {"continuous": CONTINUOUS, "ptm": PTM, "semi": SEMI}
FRAMES_PER_HOUR = 360_000
LDA_COPIES = 2
LEVEL_OFFSETS = 8, 0  # for lda_solve: much in the first cepstrum, and nothing in the others
MIN_BACKED_OFF = 8  # Gaussians; a smaller mixture cannot spare one
MAX_LABELS = 1000  # MLLT holds a covariance matrix for each
LABELLING_TARGET = "cd-2g"


class TrainedModel(NamedTuple):
    data: TrainingData  # with any feature transform
    options: TrainingOptions
    model: ModelPaths
    choices: tuple[RuleChoice, ...] = ()


def build(
    run: Run,
    settings: Settings,
    lists: DataFolder,
    places: TargetPaths,
    target: str,
    *,
    phones: TrainedModel | None = None,
) -> TrainedModel:
    """Train on `lists.training` up to `target`. `phones` stands in for the ci-1g model."""
    chain = _Chain(run, settings, lists, places)
    if targets.has_triphones(target):
        chain.check_size()
    path = targets.path_to(target)
    trained = phones or chain.flat()
    for name in path[path.index(targets.UNTIED) if phones else 1 :]:
        trained = chain.advance(trained, name)
    return trained


def training_features(run: Run, settings: Settings, lists: DataFolder) -> FeatureSet:
    whole = cepstra.extract(run, settings, lists.everything)
    return cepstra.of_part(run, whole, lists.training.fileids)


def label_frames(run: Run, settings: Settings, lists: DataFolder, folder: Path) -> Labels:
    """Train a small, plain model, and give each frame one of its senones as a class for LDA."""
    usual = TrainingSettings(lda_dimension=0, compound_questions=False, frames_per_senone=100)
    kept = ["states", "skip_states", "whole_phone_passes", "multipron"]
    kept += "retry_beam_factor", "max_skip_fraction"
    plain = replace(
        settings,
        features=plain_features(settings),
        training=replace(usual, **{name: getattr(settings.training, name) for name in kept}),
    )
    labels = Labels(folder / "frames", folder / "labelled.fileids")
    with run.nested_stages("a first model, to label the frames", scripted=True):
        hours = training_features(run, plain, lists).n_frame / FRAMES_PER_HOUR
        n_senone = min(MAX_LABELS, recipe.usual_senones(hours))
        plain = replace(plain, training=replace(plain.training, senones=n_senone))
        places = TargetPaths(folder, folder, "plain")
        trained = build(run, plain, lists.own_words(), places, LABELLING_TARGET)
        transforms.label_frames(run, trained.data, trained.options, trained.model, labels)
    return labels


def plain_features(settings: Settings) -> FeatureSettings:
    """Return the labelling model's features, which no rule changes."""
    plain = FeatureSettings(dither=settings.features.dither)
    rate = settings.audio.sample_rate
    if rate < 2 * PLAIN_UPPER_HZ:  # the telephone's filters, scaled to the rate
        plain = replace(plain, num_filters=15, lower_freq=rate / 40)
    return replace(settings, features=plain).filled_features()


def _training_data(settings: Settings, lists: DataFolder, features: FeatureSet) -> TrainingData:
    chosen = settings.training
    vectors = cepstra.config(settings).vectors
    n_stream = len(vectors.lengths)
    feature_type = settings.filled_features().feature_type
    is_plain = feature_type == PLAIN_FEATURE_TYPE and not chosen.lda_dimension
    if is_plain and not chosen.continuous:  # a small codebook cannot cover the whole vector
        width = vectors.ceplen
        n_stream = 3
        spec = "/".join(f"{n * width}-{(n + 1) * width - 1}" for n in range(n_stream))
        features = replace(features, config=features.config.with_vectors(svspec=spec))
    topology = Topology(_KINDS[chosen.model_type], chosen.states, chosen.skip_states, n_stream)
    return TrainingData(lists.training, features, topology, chosen.multipron)


class _Chain:
    def __init__(
        self, run: Run, settings: Settings, lists: DataFolder, places: TargetPaths
    ) -> None:
        self.run, self.settings, self.chosen = run, settings, settings.training
        self.lists, self.places, self.work = lists, places, places.work
        self.data = _training_data(settings, lists, training_features(run, settings, lists))
        self.definition, self.topology_file = self.work / "ci.mdef", self.work / "topology"
        self.tying = self._tying()
        self.copies = self.chosen.altered_copies()
        self._features_of: dict[Copy, FeatureSet] = {}
        self.ci = self._training_options(self.chosen.ci)
        # Optional silence lists many triphones that no recording has, but a decoder may need.
        self.untied = replace(
            self._training_options(self.chosen.untied),
            good_start=True,
            keep_unseen=self.chosen.optional_silence,
        )
        self.tied = replace(self._training_options(self.chosen.tied), tmat_floor=1e-5)

    def _training_options(self, loop: LoopSettings) -> TrainingOptions:
        return TrainingOptions(
            max_iterations=loop.max_passes,
            min_iterations=loop.min_iterations,
            threshold=loop.convergence_threshold,
            relative=self.chosen.convergence == "relative",
            abeam=loop.abeam,
            bbeam=loop.bbeam,
            varfloor=loop.varfloor,
            mixw_floor=loop.mixw_floor,
            topn=loop.topn,
            retry=tuple(sorted(set(self.chosen.retry_beam_factor) - {1})),
            max_skipped=self.chosen.max_skip_fraction,
            optional_silence=self.chosen.optional_silence,
            decoder_contexts=self.chosen.decoder_contexts,
            variance_prior=self.chosen.variance_prior,
            frames_per_density=self.chosen.least_frames_per_density,
        )

    def _tying(self) -> tying.TyingOptions:
        chosen = self.chosen
        return tying.TyingOptions(
            chosen.senones or recipe.usual_senones(self.data.features.n_frame / FRAMES_PER_HOUR),
            is_upper_limit=bool(chosen.frames_per_senone or chosen.least_frames_per_density),
            optional_silence=chosen.optional_silence,
            decoder_contexts=chosen.decoder_contexts,
            frames_per_senone=chosen.frames_per_senone,
            compound_questions=chosen.compound_questions,
            any_left=bool(chosen.for_grammars),
        )

    def check_size(self) -> None:
        chosen = self.chosen
        n_density = 1 if chosen.least_frames_per_density else chosen.n_density
        size = ModelSize(chosen.states, self.tying.n_senone, n_density, chosen.continuous)
        checking.check_size(self.run, self.data, size)

    def flat(self) -> TrainedModel:
        run, data, work = self.run, self.data, self.work
        run.begin_stage(targets.FLAT)
        models.define_phones(
            run, data.corpus.phones, data.topology, self.definition, self.topology_file
        )
        if n_dimension := self.chosen.lda_dimension:
            labels = label_frames(run, self.settings, self.lists, work / "labels")
            copies, offsets = self._copies(LDA_COPIES), LEVEL_OFFSETS * self.chosen.ignore_level
            transform = work / "transform"
            data = transforms.from_labels(
                run, data, copies, labels, n_dimension, offsets, transform
            )
        codebook = None
        if not self.chosen.continuous:
            codebook = models.quantise(run, data, self.chosen.n_density, work / "codebook")
        start = models.flat_start(
            run, data, self.definition, self.topology_file, work / "flat", codebook
        )
        return TrainedModel(
            data, self.ci, models.copy(run, data, start, self.places.model(targets.FLAT))
        )

    def advance(self, before: TrainedModel, target: str) -> TrainedModel:
        """Make `target` from the target before it."""
        self.run.begin_stage(target)
        data, folder = before.data, self.places.model(target)
        if target == targets.UNTIED:
            self.phones = before.model
            self.data = data = replace(data, corpus=self.data.corpus, multipron=self.data.multipron)
            start = self._untied_start()
            model = training.train_untied(self.run, data, self.untied, start, folder)
            return TrainedModel(data, self.untied, model)
        start = before.model
        if target == targets.CI[0] and self.chosen.whole_phone_passes:
            start = self._whole_phone_start(data, start)
        if target == targets.TIED[0]:
            start = self._tied_start(start)
        options = self.tied if targets.has_triphones(target) else self.ci
        size = targets.n_density(target) if self.chosen.continuous else None
        stop = early_stop.planned(self.run, self.settings, self.lists, data, self.work)
        speech = data
        if targets.has_triphones(target) and self.copies:
            # Small mixtures need less speech, so the copies come in as the mixtures grow.
            n_copy = max(1, size // 2) if size and size < self.chosen.n_density else None
            speech = augmentation.augment(self.run, data, self._copies(n_copy), self.work)
        if targets.has_triphones(target) and size:
            backoff = self.chosen.phone_backoff * (size >= MIN_BACKED_OFF)
            options = replace(
                options, variance_scale=self.chosen.variance_scale or 1, backoff=backoff
            )
        model = training.train(self.run, speech, options, start, folder, size, stop)
        if not self.chosen.continuous:
            models.add_sendump(self.run, model)
        return TrainedModel(data, options, model)

    def _whole_phone_start(self, data: TrainingData, flat: ModelPaths) -> ModelPaths:
        """Train each phone as one sound. A free last state would learn the next phone's onset."""
        run, topology, work = self.run, data.topology, self.work / "whole-phones"
        definition, n_pass = self.work / "whole.mdef", self.chosen.whole_phone_passes
        models.define_tied_phones(run, self.definition, topology.n_state, definition)
        with run.journal.muting("pstrain.programs.init_mixw"):  # the states it merges are all alike
            start = models.copy_phone_parameters(run, topology, flat, definition, work / "start")
        options = replace(self.ci, min_iterations=n_pass, max_iterations=n_pass)
        trained = training.train(run, data, options, start, work / "whole-phones")
        return models.copy_phone_parameters(run, topology, trained, self.definition, work / "end")

    def _copies(self, n_copy: int | None) -> list[FeatureSet]:
        """Return the training set's features in the first few copies, or in all."""
        for copy in self.copies[:n_copy]:
            if copy not in self._features_of:
                whole = cepstra.of_copy(self.run, self.settings, self.lists.everything, copy)
                self._features_of[copy] = cepstra.of_part(self.run, whole, self.data.corpus.fileids)
        return [self._features_of[copy] for copy in self.copies[:n_copy]]

    def _untied_start(self) -> ModelPaths:
        seen, folder = self.work / "untied.mdef", self.work / "untied-start"
        tying.define_untied(self.run, self.data, self.tying, seen)
        return models.copy_phone_parameters(self.run, self.data.topology, self.phones, seen, folder)

    def _tied_start(self, untied: ModelPaths) -> ModelPaths:
        run, topology, work = self.run, self.data.topology, self.work
        questions, trees = work / "questions", work / "trees"
        triphones, tied = work / "triphones.mdef", work / "tied.mdef"
        tying.make_questions(run, topology, self.phones, questions)
        tying.build_trees(run, topology, self.tying, untied, questions, trees)
        # The whole dictionary, since the decoder may be given any of its words.
        words = replace(self.data.corpus, dictionary=self.lists.dictionary)
        tying.define_all_triphones(run, words, topology, triphones)
        tying.tie(run, self.tying, questions, trees, triphones, pruned=work / "pruned", tied=tied)
        return models.copy_phone_parameters(run, topology, self.phones, tied, work / "tied-start")
