"""The training recipe of a project: flat start, phones, untied triphones and tied triphones.

This module turns the project's settings into options for the steps in pstrain/steps, and calls
those steps in order.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pstrain.hmm.model import MDEF, ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS, PTM, SEMI
from pstrain.project import cepstra, early_stop, encoder_features, layout, targets
from pstrain.project.config import recipe
from pstrain.project.config.recipe import RuleChoice
from pstrain.project.config.settings import (
    PLAIN_FEATURE_TYPE,
    Copy,
    LoopSettings,
    Settings,
    TrainingSettings,
)
from pstrain.project.data_folder import DataFolder
from pstrain.project.targets import TargetPaths
from pstrain.runner import Run
from pstrain.steps import (
    augmentation,
    checking,
    mapped_times,
    marked_phones,
    models,
    training,
    transforms,
    tying,
)
from pstrain.steps.model_size import ModelSize
from pstrain.steps.options import FeatureSet, Topology, TrainingData, TrainingOptions
from pstrain.steps.transforms import Labels

_KINDS = {"continuous": CONTINUOUS, "ptm": PTM, "semi": SEMI}
FRAMES_PER_HOUR = 360_000  # at 100 frames per second
LDA_COPIES = 2  # the number of augmented copies that are added to the speech for estimating LDA
# With training.ignore_level, LDA is made robust to a constant offset in c0, which is the loudness.
# These are the offsets for c0 and for the other cepstra, in within-class standard deviations.
LEVEL_OFFSETS = 8, 0
# Phone back-off replaces one Gaussian of each senone with one that models the whole base phone.
# It is used only in mixtures of at least this many Gaussians, which can spare one.
MIN_BACKED_OFF = 8
# The most senones in the model that labels frames. MLLT keeps a covariance matrix for each one.
MAX_LABELS = 1000
LABELLING_TARGET = "cd-2g"  # the model that labels frames for LDA


class TrainedModel(NamedTuple):
    """A trained model's files, with the data and the options that it was trained with."""

    data: TrainingData  # its features include the LDA transform, if there is one
    options: TrainingOptions
    model: ModelPaths
    choices: tuple[RuleChoice, ...] = ()  # the settings that were chosen automatically


def build(
    run: Run,
    settings: Settings,
    lists: DataFolder,
    places: TargetPaths,
    target: str,
    *,
    phones: TrainedModel | None = None,
) -> TrainedModel:
    """Train the model named `target` and all the models before it, and return the last one.

    If `phones` is given, it is used as the context-independent model (ci-1g), and training starts
    with the triphones.
    """
    if phones and settings.encoder.name:  # another projection would not suit those phones
        planned = phones.data.features
    else:
        planned = planned_features(run, settings, lists, places.work)
    chain = _Chain(run, settings, lists, places, planned)
    if targets.has_triphones(target):
        chain.check_size()
    path = targets.path_to(target)
    trained = phones or chain.flat()
    first = path.index(targets.UNTIED) if phones else 1
    for name in path[first:]:
        trained = chain.advance(trained, name)
    return trained


def planned_features(run: Run, settings: Settings, lists: DataFolder, work: Path) -> FeatureSet:
    """Return the folder and the configuration of the features, without computing them.

    If the front end is an encoder, this first fits it to the training set, in the folder `work`.
    """
    if not settings.encoder.name:
        return cepstra.planned(run, settings)
    labels = label_frames(run, settings, lists, work / "labels")
    mdef = _labelling_places(work / "labels").model(LABELLING_TARGET) / MDEF
    fileids = lists.training.fileids
    return encoder_features.planned(run, settings, fileids, labels, mdef, work / "encoder")


def training_features(
    run: Run, settings: Settings, lists: DataFolder, planned: FeatureSet
) -> FeatureSet:
    """Compute the `planned` features of the whole corpus, and return those of the training set."""
    whole = cepstra.extract(run, settings, lists.everything, planned)
    return cepstra.of_part(run, whole, lists.training.fileids)


def label_frames(run: Run, settings: Settings, lists: DataFolder, folder: Path) -> Labels:
    """Label each training frame with a senone. The labels are the classes for LDA and MLLT.

    The senones are those of a small triphone model without LDA, which is trained in `folder`.
    """
    usual = TrainingSettings(lda_dimension=0, compound_questions=False, frames_per_senone=100)
    kept = (
        "states",
        "skip_states",
        "whole_phone_passes",
        "mapped_start_minutes",
        "multipron",
        "retry_beam_factor",
        "max_skip_fraction",
    )
    own = {name: getattr(settings.training, name) for name in kept}
    plain = settings.for_helper_model(replace(usual, **own))
    labels = Labels(folder / "frames", folder / "labelled.fileids")
    with run.nested_stages("a first model, to label the frames", scripted=True):
        features = training_features(run, plain, lists, cepstra.planned(run, plain))
        hours = features.n_frame / FRAMES_PER_HOUR
        n_senone = min(MAX_LABELS, recipe.usual_senones(hours))
        plain = replace(plain, training=replace(plain.training, senones=n_senone))
        trained = build(run, plain, lists.own_words(), _labelling_places(folder), LABELLING_TARGET)
        data = trained.data
        if settings.encoder.name:  # an encoder keeps the zeros at a recording's ends
            whole = cepstra.untrimmed(run, plain, lists.everything, data.features)
            data = replace(data, features=whole)
        transforms.label_frames(run, data, trained.options, trained.model, labels)
    return labels


def _labelling_places(folder: Path) -> TargetPaths:
    return TargetPaths(folder, folder, "plain")


def _training_data(settings: Settings, lists: DataFolder, features: FeatureSet) -> TrainingData:
    """Combine the training set, its features and the HMM topology for the training steps."""
    chosen = settings.training
    vectors = features.config.vectors
    n_stream = len(vectors.lengths)
    is_plain = vectors.feat == PLAIN_FEATURE_TYPE and not chosen.lda_dimension
    if is_plain and not chosen.continuous:
        # A small codebook cannot cover the whole vector, so the cepstra, the deltas and the double
        # deltas become separate streams.
        width = vectors.ceplen
        n_stream = 3
        spec = "/".join(f"{n * width}-{(n + 1) * width - 1}" for n in range(n_stream))
        features = replace(features, config=features.config.with_vectors(svspec=spec))
    topology = Topology(_KINDS[chosen.model_type], chosen.states, chosen.skip_states, n_stream)
    return TrainingData(lists.training, features, topology, chosen.multipron)


class _Chain:
    """Trains a project's acoustic models in order, starting each from the one before it."""

    def __init__(
        self,
        run: Run,
        settings: Settings,
        lists: DataFolder,
        places: TargetPaths,
        planned: FeatureSet,
    ) -> None:
        self.run = run
        self.settings = settings
        self.chosen = settings.training
        self.lists = lists
        self.places = places
        self.work = places.work
        self.planned = planned
        features = training_features(run, settings, lists, planned)
        self.data = _training_data(settings, lists, features)
        self.definition = self.work / "ci.mdef"
        self.topology_file = self.work / "topology"
        self.tying = self._tying()
        self.copies = self.chosen.augmented_copies()
        self._features_of: dict[Copy, FeatureSet] = {}
        self.ci = self._training_options(self.chosen.ci)
        # With optional silence, the untied model has many triphones that get no frames. They are
        # kept, because a decoder may need them.
        self.untied = replace(
            self._training_options(self.chosen.untied),
            good_start=True,
            keep_unseen=self.chosen.optional_silence,
        )
        self.tied = replace(self._training_options(self.chosen.tied), tmat_floor=1e-5)

    def _training_options(self, loop: LoopSettings) -> TrainingOptions:
        """Return the Baum-Welch options for one kind of model: CI, untied or tied.

        `loop` is that kind's section of the settings: training.ci, training.untied or
        training.tied.
        """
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
            variance_prior=self.chosen.pooled_variance_frames,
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
        """Check the numbers of senones and Gaussians against the amount of training speech."""
        chosen = self.chosen
        n_density = 1 if chosen.least_frames_per_density else chosen.n_density
        size = ModelSize(chosen.states, self.tying.n_senone, n_density, chosen.continuous)
        checking.check_size(self.run, self.data, size)

    def flat(self) -> TrainedModel:
        """Make the flat-start model. First estimate LDA and MLLT, if the settings ask for them."""
        run = self.run
        data = self.data
        work = self.work
        run.begin_stage(targets.FLAT)
        models.define_phones(
            run, data.corpus.phones, data.topology, self.definition, self.topology_file
        )
        n_dimension = self.chosen.lda_dimension
        if n_dimension:
            labels = label_frames(run, self.settings, self.lists, work / "labels")
            copies = self._copies(LDA_COPIES)
            offsets = LEVEL_OFFSETS if self.chosen.ignore_level else ()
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
        """Train the model `target`, starting from the previous model, `before`."""
        self.run.begin_stage(target)
        data = before.data
        folder = self.places.model(target)
        if target == targets.UNTIED:
            self.phones = before.model
            # The phone model may come from another configuration. Keep only its features and
            # topology, and use this configuration's lists.
            data = replace(data, corpus=self.data.corpus, multipron=self.data.multipron)
            self.data = data
            start = self._untied_start()
            model = training.train_untied(
                self.run, data, self._with_marks(self.untied, data), start, folder
            )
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
            # Small mixtures need less speech, so augmented copies are added as the mixtures grow.
            n_copy = max(1, size // 2) if size and size < self.chosen.n_density else None
            speech = augmentation.augment(self.run, data, self._copies(n_copy), self.work)
        temperature = 1.0
        if targets.has_triphones(target) and size:
            temperature = self.chosen.temperature or 1
            backoff = self.chosen.phone_backoff if size >= MIN_BACKED_OFF else 0.0
            options = replace(
                options, variance_scale=self.chosen.variance_scale or 1, backoff=backoff
            )
        marked = self._with_marks(options, speech, is_first=target == targets.CI[0])
        model = training.train(self.run, speech, marked, start, folder, size, stop, temperature)
        if not self.chosen.continuous:
            models.add_sendump(self.run, model)
        return TrainedModel(data, options, model)

    def _with_marks(
        self, options: TrainingOptions, speech: TrainingData, *, is_first: bool = False
    ) -> TrainingOptions:
        """Return `options`, made to follow any times that the user has marked in `speech`.

        The first model of a small corpus also follows the times that the English model finds.
        """
        table = self.run.root / layout.TIMES
        folder = self.work / "marked" / speech.corpus.fileids.stem
        if is_first and self._mapped_times:
            table = self._mapped_times
            folder = self.work / "mapped"
        elif not table.exists():
            return options
        speeds = {features.folder.name: copy.speed for copy, features in self._features_of.items()}
        audio = cepstra.audio(self.run, self.settings)
        marked_phones.write(self.run, speech, table, audio, speeds, folder)
        return replace(options, phone_segments=folder)

    @cached_property
    def _mapped_times(self) -> Path | None:
        """The table of phone times from the English model, or None if the start is flat."""
        corpus = self.data.corpus
        minutes = 60 * self.data.features.n_frame / FRAMES_PER_HOUR
        if minutes >= self.chosen.mapped_start_minutes or not mapped_times.can_find(corpus):
            return None
        users = self.run.root / layout.TIMES
        table = corpus.fileids.with_suffix(".times")
        audio = cepstra.audio(self.run, self.settings)
        mapped_times.write(self.run, corpus, audio, users if users.exists() else None, table)
        return table

    def _whole_phone_start(self, data: TrainingData, flat: ModelPaths) -> ModelPaths:
        """Return a better initial model than `flat`, by training with each phone's states tied.

        All the states of a phone share one distribution during these passes. If they were separate
        from the flat start, the last state of a phone would often learn the beginning of the next
        phone.
        """
        run = self.run
        topology = data.topology
        work = self.work / "whole-phones"
        definition = self.work / "whole.mdef"
        n_pass = self.chosen.whole_phone_passes
        models.define_tied_phones(run, self.definition, topology.n_state, definition)
        # init_mixw warns when it merges states, but in a flat model they are all the same.
        with run.journal.muting("pstrain.programs.init_mixw"):
            start = models.copy_phone_parameters(run, topology, flat, definition, work / "start")
        options = replace(
            self._with_marks(self.ci, data, is_first=True),
            min_iterations=n_pass,
            max_iterations=n_pass,
        )
        trained = training.train(run, data, options, start, work / "whole-phones")
        return models.copy_phone_parameters(run, topology, trained, self.definition, work / "end")

    def _copies(self, n_copy: int | None) -> list[FeatureSet]:
        """Return the features of the first `n_copy` augmented versions of the training set.

        If `n_copy` is None, return those of all the versions.
        """
        for copy in self.copies[:n_copy]:
            if copy not in self._features_of:
                everything = self.lists.everything
                whole = cepstra.of_copy(self.run, self.settings, everything, self.planned, copy)
                self._features_of[copy] = cepstra.of_part(self.run, whole, self.data.corpus.fileids)
        return [self._features_of[copy] for copy in self.copies[:n_copy]]

    def _untied_start(self) -> ModelPaths:
        """Return a model of the triphones in the training text, each a copy of its base phone."""
        seen = self.work / "untied.mdef"
        folder = self.work / "untied-start"
        tying.define_untied(self.run, self.data, self.tying, seen)
        return models.copy_phone_parameters(self.run, self.data.topology, self.phones, seen, folder)

    def _tied_start(self, untied: ModelPaths) -> ModelPaths:
        """Build decision trees from the untied model, and return an initial tied model."""
        run = self.run
        topology = self.data.topology
        work = self.work
        questions = work / "questions"
        trees = work / "trees"
        triphones = work / "triphones.mdef"
        tied = work / "tied.mdef"
        tying.make_questions(run, topology, self.phones, questions)
        tying.build_trees(run, topology, self.tying, untied, questions, trees)
        # Define the triphones of the whole dictionary, since the decoder may need any of its words.
        words = replace(self.data.corpus, dictionary=self.lists.dictionary)
        tying.define_all_triphones(run, words, topology, triphones)
        tying.tie(run, self.tying, questions, trees, triphones, pruned=work / "pruned", tied=tied)
        return models.copy_phone_parameters(run, topology, self.phones, tied, work / "tied-start")
