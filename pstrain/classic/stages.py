"""SphinxTrain's stages, as steps in its folders. Each method is one stage, in order."""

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
    "$CFG_N_TIED_STATES",
    "$CFG_FINAL_NUM_DENSITIES",
    "set $CFG_CD_TRAIN to 'no'",
    "add each to the dictionary, or set $CFG_G2P_MODEL to 'yes' to guess it, or "
    "$CFG_SKIP_UNKNOWN_WORDS to 'yes' to skip its utterances",
    "lower $CFG_N_TIED_STATES, or set $CFG_CD_TRAIN to 'no'",
)


class Stages:
    """Holds what each stage hands on to the later ones."""

    ci: ModelPaths  # before any splitting
    best_ci: ModelPaths
    untied: ModelPaths
    questions: Path
    tied: ModelPaths

    def __init__(self, run: Run, project: ClassicProject) -> None:
        self.run, self.project, self.config = run, project, project.config
        self.data = self.original = project.data  # `original` keeps the unaligned lists
        self.warped: list[FeatureSet] = []
        self.codebook: ModelPaths | None = None
        self.aligner: ModelPaths | None = None
        self.trees = Path(f"trees/{project.name}.unpruned")

    def comp_feat(self) -> None:
        audio, fileids, plain = self.project.audio, self.data.corpus.fileids, self.data.features
        listed = features.names(fileids)
        recordings = FileSet(audio.folder, listed, audio.extension)
        if not recordings.has_any() and FileSet(plain.folder, listed, plain.extension).has_any():
            log.warning(
                "no training audio is at %s, so %s is used as it is",
                recordings.pattern,
                plain.folder,
            )
            made = features.adopt(self.run, fileids, plain)
        else:
            made = features.extract(self.run, audio, fileids, plain)
        self.data = self.original = replace(self.data, features=made)
        for warp in self.project.warps:
            config = plain.config.with_front_end(warp_params=warp)
            warped = replace(plain, folder=plain.folder / warp, config=config)
            self.warped.append(features.extract(self.run, audio, fileids, warped))

    def g2p_train(self) -> None:
        checking.complete_dictionary(self.run, self.project.dictionary, self.data.corpus)

    def verify(self) -> None:
        corpus = checking.check(
            self.run,
            self.data,
            self.project.size(),
            self.project.architecture("train"),
            skip_unknown=self.config.is_on("CFG_SKIP_UNKNOWN_WORDS"),
            advice=_ADVICE,
        )
        self.data = self.original = self.data.on(corpus)
        definition, topology_file = self._ci_definition(), self.project.architecture("topology")
        models.define_phones(self.run, corpus.phones, self.data.topology, definition, topology_file)
        models.list_phones(self.run, definition, self.project.architecture("phonelist"))

    def vocab_dict(self) -> None:
        default = self.project.lists / f"{self.project.database}.vocab.dic"
        restricted = self.config.path("CFG_VOCAB_DICTIONARY", default)
        corpus = checking.restrict_dictionary(self.run, self.data.corpus, restricted)
        self.data = self.original = self.data.on(corpus)

    def lda_train(self) -> None:
        self._transform("lda")

    def mllt_train(self) -> None:
        self._transform("mllt")

    def _transform(self, kind: str) -> None:
        topology = replace(self.data.topology, kind=CONTINUOUS, full_covariance=False)
        data = replace(self.data, topology=topology)
        options = replace(
            self.project.options, mixw_floor=1e-5, tmat_floor=1e-5, diagonal_scoring=False
        )
        folder, transform = self.project.parameters(f"ci_{kind}"), self.project.parameters(kind)
        model = training.train(self.run, data, options, self._flat_start(data, folder), folder)
        transforms.from_counts(self.run, data, options, model, transform)
        self.data = self.original = self.data.transformed(transform, self.project.n_lda_dimension)

    def vector_quantize(self) -> None:
        folder = self.project.parameters(f"ci_{self.project.label}_codebook")
        self.codebook = models.quantise(self.run, self.data, self.project.n_initial, folder)

    def falign_ci_hmm(self) -> None:
        folder = self.project.aligner_folder()
        start, grows = self._flat_start(self.data, folder), self.config.is_on("CFG_FALIGN_CI_MGAU")
        self.aligner = self._grow(self.project.ci_options(), start, folder, grows)[-1]

    def force_align(self) -> None:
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
        self.data = self.data.on(aligned)
        if self.config.is_on("CFG_FORCE_ALIGN_SPD"):
            single = self._lists(str(aligned.fileids), f"{stem}.sptranscripts")
            single = replace(single, dictionary=Path(f"{stem}.spdict"))
            aligning.single_pronunciations(self.run, aligned, single)
            self.data = self.data.on(single)

    def vtln_align(self) -> None:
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
        folder = self.project.ci_folder()
        self._train_ci(Path(f"{folder}_first") if self.project.retrains_ci else folder)

    def multipron_align(self) -> None:
        path = Path(f"multipron_align/{self.project.name}.multipron.transcription")
        aligned, alignment = replace(self.data.corpus, transcription=path), self.project.alignment
        aligning.align(self.run, self.data, alignment, self.best_ci, aligned)
        if self.run.wanted or path.exists():  # as in SphinxTrain, later stages can do without it
            self.data = self.data.on(aligned)

    def ci_hmm_multipron(self) -> None:
        self._train_ci(self.project.ci_folder())

    def _train_ci(self, folder: Path) -> None:
        options, start = self.project.ci_options(), self.aligner
        if start and not (self.project.continuous and start.n_density > 1):
            options = replace(options, min_iterations=1)
        else:
            start = self._flat_start(self.original, folder)
        trained = self._grow(options, start, folder, self.config.is_on("CFG_CI_MGAU"))
        self.ci, self.best_ci = trained[0], trained[-1]

    def cd_hmm_untied(self) -> None:
        definition, data = self.project.architecture("untied.mdef"), self.data
        tying.define_seen(self.run, data, self.project.tying, definition)
        folder = self.project.parameters(f"cd_{self.project.label}_untied")
        start = models.in_context(
            self.run, data.topology, self.ci, definition, Path(f"{folder}_initial")
        )
        options = replace(self.project.options, topn=1, good_start=True)
        self.untied = training.train_untied(self.run, data, options, start, folder)

    def buildtrees(self) -> None:
        topology, settings = self.data.topology, self.project.tying
        questions = self.project.given_questions or self.project.architecture("tree_questions")
        if not self.project.given_questions:
            tying.make_questions(self.run, topology, self.ci, questions)
        self.questions = questions
        if settings.cross_phone:
            self.questions = self.project.architecture("cross_phone_questions")
            tying.add_phone_questions(self.run, questions, self.ci.mdef, self.questions)
        tying.build_trees(self.run, topology, settings, self.untied, self.questions, self.trees)

    def prunetree(self) -> None:
        project, triphones = self.project, self.project.architecture("alltriphones.mdef")
        # The whole dictionary, since the decoder may be given any of its words.
        tying.define_all(self.run, project.data.corpus, self.data.topology, triphones)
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
        project, options = self.project, self.project.tied_options()
        if segments := project.segment_folders().get("phsegdir"):
            if not project.forces_alignment:
                aligning.segment_phones(
                    self.run, self.data, project.options, self.best_ci, segments
                )
            options = replace(options, phone_segments=segments)
        initial = project.parameters(f"cd_{project.label}_initial")
        start = models.in_context(
            self.run, self.data.topology, self.ci, self._tied_definition(), initial
        )
        self.tied = self._grow(options, start, project.tied_folder(), True)[-1]
        if not project.continuous:
            models.add_sendump(self.run, self.tied)

    def deleted_interpolation(self) -> None:
        folder = Path(f"{self.tied.folder}_delinterp")
        interpolation.interpolate(
            self.run, self.data, self.project.tied_options(), self.tied, folder
        )

    def _ci_definition(self) -> Path:
        return self.project.architecture("ci.mdef")

    def _tied_definition(self) -> Path:
        return self.project.architecture(f"{self.project.tying.n_senone}.mdef")

    def _lists(self, fileids: str, transcription: str) -> CorpusFiles:
        return replace(self.data.corpus, fileids=Path(fileids), transcription=Path(transcription))

    def _alignment_model(self) -> ModelPaths:
        folder = self.project.aligner_folder()
        return self.aligner or ModelPaths.at(folder, folder / "mdef", 1)

    def _for_aligner(self, cepstra: FeatureSet) -> FeatureSet:
        """Return the features with the transform of the aligning model, which may be foreign."""
        transform = self.project.aligner_folder() / "feature_transform"
        return replace(
            cepstra, transform=transform if transform.exists() else None, n_dimension=None
        )

    def _flat_start(self, data: TrainingData, trained: Path) -> ModelPaths:
        topology_file, folder = (
            self.project.architecture("topology"),
            Path(f"{trained}_flatinitial"),
        )
        return models.flat_start(
            self.run, data, self._ci_definition(), topology_file, folder, self.codebook
        )

    def _grow(
        self, options: TrainingOptions, start: ModelPaths, folder: Path, to_final: bool
    ) -> list[ModelPaths]:
        """Train at each mixture size. With several, each has its own folder as well."""
        project = self.project
        last = project.n_final if to_final else project.n_initial
        sizes = training.mixture_sizes(start.n_density, project.n_initial, last)
        if len(sizes) == 1:
            return [training.train(self.run, self.data, options, start, folder)]
        trained = [start]
        for size in sizes:
            own = Path(f"{folder}_{size}")
            trained.append(training.train(self.run, self.data, options, trained[-1], own, size))
        return [*trained[1:-1], models.copy(self.run, self.data, trained[-1], folder)]
