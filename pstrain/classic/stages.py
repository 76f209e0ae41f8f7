"""The training stages of SphinxTrain, built from the steps in `pstrain.steps`.

The stages write their files under the names that SphinxTrain uses.
"""

import logging
from dataclasses import replace
from pathlib import Path

from pstrain.classic.project import ClassicProject
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS
from pstrain.runner import FileSet, Run
from pstrain.steps import (
    aligning,
    checking,
    features,
    interpolation,
    models,
    training,
    transforms,
    tying,
)
from pstrain.steps.model_size import Advice
from pstrain.steps.options import FeatureSet, TrainingData, TrainingOptions

log = logging.getLogger(__name__)

_ADVICE = Advice(
    senones="$CFG_N_TIED_STATES",
    densities="$CFG_FINAL_NUM_DENSITIES",
    without_triphones="set $CFG_CD_TRAIN to 'no'",
    unknown_words="add each to the dictionary, or set $CFG_G2P_MODEL to 'yes' to guess it, or "
    "$CFG_SKIP_UNKNOWN_WORDS to 'yes' to skip its utterances",
    smaller_model="lower $CFG_N_TIED_STATES, or set $CFG_CD_TRAIN to 'no'",
)


class Stages:
    """The training stages of `sphinxtrain run`, with one public method for each stage.

    Each method has the name of SphinxTrain's stage, such as `ci_hmm`. The methods must be called in
    order, because each stage stores its results in attributes that later stages read.
    """

    ci: ModelPaths  # the context-independent model at its smallest mixture size
    best_ci: ModelPaths  # the context-independent model at its largest mixture size
    untied: ModelPaths  # the triphone model before state tying
    questions: Path  # the phonetic questions of the decision trees
    tied: ModelPaths  # the final triphone model

    def __init__(self, run: Run, project: ClassicProject) -> None:
        self.run = run
        self.project = project
        self.config = project.config
        self.data = project.data
        self.original = project.data  # like `data`, but never changed by the alignment stages
        self.warped: list[FeatureSet] = []
        self.codebook: ModelPaths | None = None
        self.aligner: ModelPaths | None = None
        self.trees = Path(f"trees/{project.name}.unpruned")

    def comp_feat(self) -> None:
        """Compute the cepstra of the training audio, and a warped set for each VTLN warp factor.

        If the project has cepstrum files but no audio, those files are used as they are.
        """
        audio = self.project.audio
        fileids = self.data.corpus.fileids
        unwarped = self.data.features
        listed = features.listed_names(fileids)
        recordings = FileSet(audio.folder, listed, audio.extension)
        if (
            not recordings.has_any()
            and FileSet(unwarped.folder, listed, unwarped.extension).has_any()
        ):
            log.warning(
                "no training audio is at %s, so %s is used as it is",
                recordings.pattern,
                unwarped.folder,
            )
            made = features.use_existing(self.run, fileids, unwarped)
        else:
            made = features.extract(self.run, audio, fileids, unwarped)
        self.data = self.original = replace(self.data, features=made)
        for warp in self.project.warps:
            config = unwarped.config.with_front_end(warp_params=warp)
            warped = replace(unwarped, folder=unwarped.folder / warp, config=config)
            self.warped.append(features.extract(self.run, audio, fileids, warped))

    def g2p_train(self) -> None:
        """Guess the pronunciations of out-of-vocabulary words."""
        checking.complete_dictionary(self.run, self.project.dictionary, self.data.corpus)

    def verify(self) -> None:
        """Validate the corpus, and write the context-independent model definition."""
        corpus = checking.validate_corpus(
            self.run,
            self.data,
            self.project.size(),
            self.project.architecture("train"),
            skip_unknown=self.config.is_on("CFG_SKIP_UNKNOWN_WORDS"),
            advice=_ADVICE,
        )
        self.data = self.original = self.data.with_corpus(corpus)
        definition = self._ci_definition()
        topology_file = self.project.architecture("topology")
        models.define_phones(self.run, corpus.phones, self.data.topology, definition, topology_file)
        models.list_phones(self.run, definition, self.project.architecture("phonelist"))

    def vocab_dict(self) -> None:
        """Restrict the training dictionary to the words of the transcripts."""
        default = self.project.lists / f"{self.project.database}.vocab.dic"
        restricted = self.config.path("CFG_VOCAB_DICTIONARY", default)
        corpus = checking.restrict_dictionary(self.run, self.data.corpus, restricted)
        self.data = self.original = self.data.with_corpus(corpus)

    def lda_train(self) -> None:
        self._transform("lda")

    def mllt_train(self) -> None:
        self._transform("mllt")

    def _transform(self, kind: str) -> None:
        """Train a context-independent model, and estimate a feature transform with it.

        `kind` is "lda" or "mllt". Later stages train on the transformed features.
        """
        topology = replace(self.data.topology, kind=CONTINUOUS, full_covariance=False)
        data = replace(self.data, topology=topology)
        options = replace(
            self.project.options, mixw_floor=1e-5, tmat_floor=1e-5, diagonal_scoring=False
        )
        folder = self.project.parameters(f"ci_{kind}")
        transform = self.project.parameters(kind)
        model = training.train(self.run, data, options, self._flat_start(data, folder), folder)
        transforms.from_counts(self.run, data, options, model, transform)
        self.data = self.original = self.data.transformed(transform, self.project.n_lda_dimension)

    def vector_quantize(self) -> None:
        """Make the initial codebook of a semi-continuous or PTM model."""
        folder = self.project.parameters(f"ci_{self.project.label}_codebook")
        self.codebook = models.quantise(self.run, self.data, self.project.n_initial, folder)

    def falign_ci_hmm(self) -> None:
        """Train the context-independent model that is used for forced alignment."""
        folder = self.project.aligner_folder()
        start = self._flat_start(self.data, folder)
        grows = self.config.is_on("CFG_FALIGN_CI_MGAU")
        self.aligner = self._grow(self.project.ci_options(), start, folder, grows)[-1]

    def force_align(self) -> None:
        """Force-align the corpus, so that later stages train on the aligned transcripts."""
        stem = f"falignout/{self.project.name}"
        aligned = self._lists(f"{stem}.alignedfiles", f"{stem}.alignedtranscripts")
        aligning.align(
            self.run,
            replace(self.data, features=self._for_aligner(self.data.features)),
            self.project.alignment,
            self._alignment_model(),
            aligned,
            segments=self.project.segment_folders(),
        )
        self.data = self.data.with_corpus(aligned)
        if self.config.is_on("CFG_FORCE_ALIGN_SPD"):
            single = self._lists(str(aligned.fileids), f"{stem}.sptranscripts")
            single = replace(single, dictionary=Path(f"{stem}.spdict"))
            aligning.single_pronunciations(self.run, aligned, single)
            self.data = self.data.with_corpus(single)

    def vtln_align(self) -> None:
        """Choose each utterance's VTLN warp, so that later stages train on warped features."""
        stem = f"vtlnout/{self.project.name}"
        self.data = aligning.choose_warps(
            self.run,
            self.data,
            self.project.alignment,
            self._alignment_model(),
            [self._for_aligner(cepstra) for cepstra in self.warped],
            self._lists(f"{stem}.alignedfiles", f"{stem}.alignedtranscripts"),
        )

    def ci_hmm(self) -> None:
        """Train the context-independent model."""
        folder = self.project.ci_folder()
        self._train_ci(Path(f"{folder}_first") if self.project.retrains_ci else folder)

    def multipron_align(self) -> None:
        """Force-align the corpus, to choose among the multiple pronunciations of each word.

        The context-independent model does the alignment.
        """
        path = Path(f"multipron_align/{self.project.name}.multipron.transcription")
        aligned = replace(self.data.corpus, transcription=path)
        aligning.align(self.run, self.data, self.project.alignment, self.best_ci, aligned)
        # If this stage has never run, later stages use the original transcripts, as in SphinxTrain.
        if self.run.wanted or path.exists():
            self.data = self.data.with_corpus(aligned)

    def ci_hmm_multipron(self) -> None:
        """Train the context-independent model again, on the pronunciations that alignment chose."""
        self._train_ci(self.project.ci_folder())

    def _train_ci(self, folder: Path) -> None:
        """Train a context-independent model in `folder`.

        Training starts from the model that was trained for forced alignment, if there is one and
        its mixtures have not been split. Otherwise it uses a flat start.
        """
        options = self.project.ci_options()
        start = self.aligner
        if start and not (self.project.continuous and start.n_density > 1):
            options = replace(options, min_iterations=1)
        else:
            start = self._flat_start(self.original, folder)
        trained = self._grow(options, start, folder, self.config.is_on("CFG_CI_MGAU"))
        self.ci = trained[0]
        self.best_ci = trained[-1]

    def cd_hmm_untied(self) -> None:
        """Train an untied model of the triphones that occur in the transcripts."""
        definition = self.project.architecture("untied.mdef")
        data = self.data
        tying.define_untied(self.run, data, self.project.tying, definition)
        folder = self.project.parameters(f"cd_{self.project.label}_untied")
        start = models.copy_phone_parameters(
            self.run, data.topology, self.ci, definition, Path(f"{folder}_initial")
        )
        options = replace(self.project.options, topn=1, good_start=True)
        self.untied = training.train_untied(self.run, data, options, start, folder)

    def buildtrees(self) -> None:
        """Make the phonetic questions, unless the user gave them, and build the decision trees."""
        topology = self.data.topology
        settings = self.project.tying
        questions = self.project.given_questions or self.project.architecture("tree_questions")
        if not self.project.given_questions:
            tying.make_questions(self.run, topology, self.ci, questions)
        self.questions = questions
        if settings.cross_phone:
            self.questions = self.project.architecture("cross_phone_questions")
            tying.add_phone_questions(self.run, questions, self.ci.mdef, self.questions)
        tying.build_trees(self.run, topology, settings, self.untied, self.questions, self.trees)

    def prunetree(self) -> None:
        """Prune the decision trees, and tie the states of every possible triphone."""
        project = self.project
        triphones = project.architecture("alltriphones.mdef")
        # Use the whole dictionary, since the decoder may be given any of its words.
        tying.define_all_triphones(self.run, project.data.corpus, self.data.topology, triphones)
        tying.tie(
            self.run,
            project.tying,
            self.questions,
            self.trees,
            triphones,
            pruned=self.trees.with_suffix(f".{project.tying.n_senone}"),
            tied=self._tied_definition(),
        )

    def cd_hmm_tied(self) -> None:
        """Train the tied triphone model, up to the final number of Gaussians."""
        project = self.project
        options = project.tied_options()
        segments = project.segment_folders().get("phsegdir")
        if segments:
            if not project.forces_alignment:
                aligning.segment_phones(
                    self.run, self.data, project.options, self.best_ci, segments
                )
            options = replace(options, phone_segments=segments)
        initial = project.parameters(f"cd_{project.label}_initial")
        start = models.copy_phone_parameters(
            self.run, self.data.topology, self.ci, self._tied_definition(), initial
        )
        self.tied = self._grow(options, start, project.tied_folder(), to_final=True)[-1]
        if not project.continuous:
            models.add_sendump(self.run, self.tied)

    def deleted_interpolation(self) -> None:
        """Smooth the mixture weights of a semi-continuous or PTM model."""
        folder = Path(f"{self.tied.folder}_delinterp")
        interpolation.interpolate(
            self.run, self.data, self.project.tied_options(), self.tied, folder
        )

    def _ci_definition(self) -> Path:
        return self.project.architecture("ci.mdef")

    def _tied_definition(self) -> Path:
        return self.project.architecture(f"{self.project.tying.n_senone}.mdef")

    def _lists(self, fileids: str, transcription: str) -> CorpusFiles:
        """Return the current corpus with another file list and transcription."""
        return replace(self.data.corpus, fileids=Path(fileids), transcription=Path(transcription))

    def _alignment_model(self) -> ModelPaths:
        folder = self.project.aligner_folder()
        return self.aligner or ModelPaths.at(folder, folder / "mdef", 1)

    def _for_aligner(self, cepstra: FeatureSet) -> FeatureSet:
        """Return the feature set `cepstra`, set up for the model that does forced alignment.

        The result has that model's LDA or MLLT transform, or no transform if the model has none.
        The model may come from another project, so its transform may differ from this project's.
        """
        transform = self.project.aligner_folder() / "feature_transform"
        return replace(
            cepstra, transform=transform if transform.exists() else None, n_dimension=None
        )

    def _flat_start(self, data: TrainingData, trained: Path) -> ModelPaths:
        """Make the flat-start model for the model that will be trained in folder `trained`."""
        topology_file = self.project.architecture("topology")
        folder = Path(f"{trained}_flatinitial")
        return models.flat_start(
            self.run, data, self._ci_definition(), topology_file, folder, self.codebook
        )

    def _grow(
        self, options: TrainingOptions, start: ModelPaths, folder: Path, to_final: bool
    ) -> list[ModelPaths]:
        """Train the model `start` repeatedly, with more Gaussians per mixture each time.

        Return the trained models, smallest first. The number of Gaussians grows to
        CFG_FINAL_NUM_DENSITIES if `to_final` is true, and otherwise to CFG_INITIAL_NUM_DENSITIES.
        The last model is in `folder`. If there are several models, each is also kept in a folder
        whose name ends with its number of Gaussians.
        """
        project = self.project
        last = project.n_final if to_final else project.n_initial
        sizes = training.mixture_sizes(start.n_density, project.n_initial, last)
        if len(sizes) == 1:
            return [training.train(self.run, self.data, options, start, folder)]
        trained = [start]
        for size in sizes:
            size_folder = Path(f"{folder}_{size}")
            trained.append(
                training.train(self.run, self.data, options, trained[-1], size_folder, size)
            )
        return [*trained[1:-1], models.copy(self.run, self.data, trained[-1], folder)]
