"""Translate the variables of sphinx_train.cfg into the options and paths of the training steps.

If a variable is missing, as in an old project, training behaves as it did before SphinxTrain
introduced that variable.
"""

import logging
from dataclasses import replace
from pathlib import Path

from pstrain import limits
from pstrain.classic import front_end
from pstrain.classic.config import NAME_RULE, Config, is_usable_name
from pstrain.cli import kinds
from pstrain.cluster import Queue
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.hmm.model_kinds import CONTINUOUS, PTM, SEMI
from pstrain.programs.shared import search
from pstrain.runner.run import Folders
from pstrain.steps.aligning import AlignmentOptions
from pstrain.steps.model_size import ModelSize
from pstrain.steps.options import Topology, TrainingData, TrainingOptions
from pstrain.steps.training import mixture_sizes
from pstrain.steps.tying import TyingOptions

log = logging.getLogger(__name__)

# The default initial and final numbers of Gaussians in a mixture, for each kind of model.
_DENSITIES = {CONTINUOUS: (1, 8), SEMI: (256, 256), PTM: (64, 64)}
_RETRY = next(flag for flag in search.FLAGS if flag.name == "-retry")
_MAX_WARPS = 200  # Each VTLN warp needs a full copy of the features, so more is surely a mistake.
_DEFAULT_LDA_DIMENSION = 29  # as in SphinxTrain's template
_ANY_DIMENSION = 4096  # a loose limit on CFG_LDA_DIMENSION, for projects that do not use LDA


class ClassicProject:
    """The validated settings of a SphinxTrain project, and the paths of the files that it makes.

    The constructor raises InputError if a variable is invalid or conflicts with another.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        if config.is_on("CFG_MMIE"):
            cause = "is on, but pstrain has no lattice MMIE training; set it to 'no'"
            raise config.error("CFG_MMIE", cause)
        self.database: str = config.get("CFG_DB_NAME")
        self.name: str = config.get("CFG_EXPTNAME", default=self.database)
        if not is_usable_name(self.name):
            raise config.error("CFG_EXPTNAME", NAME_RULE)
        self.lists = config.path("CFG_LIST_DIR", "etc")
        self.folders = Folders(
            root=Path(),
            records=Path(".pstrain"),
            logs=config.path("CFG_LOG_DIR", "logdir"),
            work=config.path("CFG_BWACCUM_DIR", "bwaccumdir"),
            script=Path("commands.sh"),
        )
        self.queue = self._queue()
        self.audio = front_end.audio(config)
        self.dictionary = config.path("CFG_DICTIONARY", f"{self.lists / self.database}.dic")
        self.guesses = config.is_on("CFG_G2P_MODEL")
        self.data = self._training_data()
        self.continuous = self.data.topology.kind == CONTINUOUS
        self.label: str = config.get("CFG_DIRLABEL", default=self.data.topology.kind.strip("."))
        self.n_initial, self.n_final = self._densities()
        self.trains_triphones = config.is_on("CFG_CD_TRAIN", True)
        self.tying = TyingOptions(
            config.get("CFG_N_TIED_STATES", kinds.count, 200), config.is_on("CFG_CROSS_PHONE_TREES")
        )
        if self.tying.cross_phone and self.data.topology.kind == PTM:
            raise config.error("CFG_CROSS_PHONE_TREES", "cannot be on: PTM phones share no states")
        self.given_questions = self._given_questions() if self.trains_triphones else None
        self.options = self._training_options()
        self._read_alignment_settings()
        self._read_transform_settings()

    def _read_alignment_settings(self) -> None:
        """Decide which alignment stages run: forced alignment, VTLN or "multipron" alignment.

        Multipron alignment chooses among the multiple pronunciations of each word.
        """
        config = self.config
        self.alignment = AlignmentOptions(
            config.get("CFG_FORCE_ALIGN_BEAM", kinds.probability, AlignmentOptions.beam),
            self.options.max_skipped,
            config.optional_path("CFG_FORCE_ALIGN_DICTIONARY"),
            config.optional_path("CFG_FORCE_ALIGN_FILLERDICT"),
        )
        self.warps = self._warps() if config.is_on("CFG_VTLN") else []
        self.forces_alignment = config.is_on("CFG_FORCEDALIGN") and not self.warps
        aligned = self.forces_alignment or bool(self.warps)
        self.trains_aligner = aligned and self.aligner_folder() == self._trained_aligner_folder()
        # Forced alignment and VTLN already choose pronunciations, so they replace this stage.
        self.realigns = config.is_on("CFG_MULTIPRON") and self.continuous and not aligned
        self.retrains_ci = self.realigns and config.is_on("CFG_CI_REESTIMATE_AFTER_MULTIPRON")

    def _read_transform_settings(self) -> None:
        """Decide whether LDA and MLLT are trained, and how many dimensions they keep."""
        config = self.config
        self.transforms = config.is_on("CFG_LDA_MLLT")
        if self.transforms and self.data.topology.n_stream > 1:
            log.warning("CFG_LDA_MLLT has no effect on features of several streams")
            self.transforms = False
        lengths = self.data.features.config.vectors.lengths
        n_dimension = sum(lengths) if self.transforms else _ANY_DIMENSION
        self.n_lda_dimension: int = config.get(
            "CFG_LDA_DIMENSION",
            kinds.whole(1, n_dimension),
            min(_DEFAULT_LDA_DIMENSION, n_dimension),
        )

    def _queue(self) -> Queue | None:
        """Return the PBS batch queue that CFG_QUEUE_TYPE asks for, or None to train locally."""
        if self.config.get("CFG_QUEUE_TYPE") != "Queue::PBS":
            return None
        get = self.config.get
        return Queue("pbs", get("CFG_QUEUE_NAME"), get("CFG_NPART", kinds.count, 1))

    def _training_data(self) -> TrainingData:
        config = self.config
        stem = self.lists / self.database
        corpus = CorpusFiles(
            config.path("CFG_LISTOFFILES", f"{stem}_train.fileids"),
            config.path("CFG_TRANSCRIPTFILE", f"{stem}_train.transcription"),
            Path(f"{self.dictionary}.full") if self.guesses else self.dictionary,
            config.path("CFG_FILLERDICT", f"{stem}.filler"),
            config.path("CFG_RAWPHONEFILE", f"{stem}.phone"),
        )
        features = front_end.features(config)
        topology = Topology(
            config.get("CFG_HMM_TYPE", kinds.choice(*_DENSITIES), CONTINUOUS),
            config.get("CFG_STATESPERHMM", kinds.count, 3),
            config.is_on("CFG_SKIPSTATE"),
            len(features.config.vectors.lengths),
            config.is_on("CFG_FULLVAR"),
        )
        limit = limits.DECODER_STATES_PER_PHONE
        if topology.n_state > limit:
            raise config.error("CFG_STATESPERHMM", f"is over PocketSphinx's limit of {limit}")
        if topology.kind == CONTINUOUS and topology.n_stream > 1:
            cause = "is .cont., which takes features of one stream; see CFG_FEATURE and CFG_SVSPEC"
            raise config.error("CFG_HMM_TYPE", cause)
        return TrainingData(corpus, features, topology, config.is_on("CFG_MULTIPRON_TRAINING"))

    def _densities(self) -> tuple[int, int]:
        """Return the initial and the final number of Gaussians in each mixture."""
        initial, final = _DENSITIES[self.data.topology.kind]
        kind = kinds.whole(1, 65536)
        initial = self.config.get("CFG_INITIAL_NUM_DENSITIES", kind, initial)
        final = self.config.get("CFG_FINAL_NUM_DENSITIES", kind, max(initial, final))
        if final < initial or (final > initial and not self.continuous):
            rule = "at least" if self.continuous else "equal to"
            raise self.config.error("CFG_FINAL_NUM_DENSITIES", f"must be {rule} the initial number")
        return initial, final

    def _training_options(self) -> TrainingOptions:
        get = self.config.get
        return TrainingOptions(
            max_iterations=max(
                2, get("CFG_MAX_ITERATIONS", kinds.count, TrainingOptions.max_iterations)
            ),
            min_iterations=get("CFG_MIN_ITERATIONS", kinds.index, TrainingOptions.min_iterations),
            threshold=get("CFG_CONVERGENCE_RATIO", kinds.number, TrainingOptions.threshold),
            retry=get("CFG_RETRY_BEAM_FACTORS", _RETRY.kind, TrainingOptions.retry),
            max_skipped=get("CFG_MAX_SKIPPED", kinds.probability, TrainingOptions.max_skipped),
            diagonal_scoring=self.config.is_on("CFG_DIAGFULL"),
        )

    def _warps(self) -> list[str]:
        """Return the VTLN warp factors as strings, such as "0.80".

        Each string is also the name of the folder that holds the features with that warp.
        """
        factor = kinds.real(0.1, 10)
        start = self.config.get("CFG_VTLN_START", factor, 0.8)
        end = self.config.get("CFG_VTLN_END", factor, 1.4)
        step = self.config.get("CFG_VTLN_STEP", kinds.real(0.001), 0.05)
        # The small addition keeps a rounding error from dropping the last warp.
        n_warp = int((end - start) / step + 1 + 1e-6)
        if not 1 <= n_warp <= _MAX_WARPS:
            raise self.config.error("CFG_VTLN_END", f"must leave from 1 to {_MAX_WARPS} warps")
        return [f"{start + number * step:.3f}".removesuffix("0") for number in range(n_warp)]

    def size(self) -> ModelSize:
        """Return the numbers of senones and Gaussians that the final model should have."""
        n_state = self.data.topology.n_state
        if self.trains_triphones:
            return ModelSize(n_state, self.tying.n_senone, self.n_final, self.continuous)
        n_density = self.n_final if self.config.is_on("CFG_CI_MGAU") else self.n_initial
        return ModelSize(n_state, 0, n_density, self.continuous)

    def ci_options(self) -> TrainingOptions:
        """Return the Baum-Welch options for context-independent models."""
        return replace(self.options, topn=self.config.get("CFG_CI_TOPN", kinds.count))

    def tied_options(self) -> TrainingOptions:
        """Return the Baum-Welch options for tied triphone models."""
        topn = self.config.get("CFG_CD_TOPN", kinds.count)
        return replace(
            self.options,
            mixw_floor=1e-5,
            tmat_floor=1e-5,
            topn=topn,
            first_topn=self.n_final if topn else None,
            viterbi=self.config.is_on("CFG_CD_VITERBI"),
        )

    def architecture(self, suffix: str) -> Path:
        """Return the path of a file in model_architecture/, such as a model definition.

        The file's name is the experiment's name, a dot, and `suffix`.
        """
        return Path(f"model_architecture/{self.name}.{suffix}")

    def parameters(self, suffix: str) -> Path:
        """Return the folder that holds the parameter files of one trained model.

        The folder is in CFG_MODEL_DIR. Its name is the experiment's name, a dot, and `suffix`, as
        in an4.ci_cont.
        """
        return self.config.path("CFG_MODEL_DIR", "model_parameters") / f"{self.name}.{suffix}"

    def _trained_aligner_folder(self) -> Path:
        """Return the folder for the model that this project trains to do forced alignment."""
        return self.parameters(f"falign_ci_{self.label}")

    def aligner_folder(self) -> Path:
        """Return the folder of the model that is used for forced alignment.

        CFG_FORCE_ALIGN_MODELDIR names it. In old projects, that variable names the main
        context-independent model, which is trained only after the alignment. In that case, use the
        model that the stage 10.falign_ci_hmm trains.
        """
        trained = self._trained_aligner_folder()
        folder = self.config.path("CFG_FORCE_ALIGN_MODELDIR", trained)
        return trained if folder == self.ci_folder() else folder

    def segment_folders(self) -> dict[str, Path]:
        """Return the folders in which the user wants phone, word and state segmentations.

        The keys are the matching flags of the program sphinx3_align, such as "phsegdir".
        """
        folders = {}
        for kind in ("ph", "wd", "st"):
            folder = self.config.optional_path(f"CFG_{kind.upper()}SEG_DIR")
            if folder:
                folders[f"{kind}segdir"] = folder
        return folders

    def _given_questions(self) -> Path | None:
        """Return the user's file of decision tree questions, or None if pstrain must make them."""
        automatic = self.architecture("tree_questions")
        named = self.config.path("CFG_QUESTION_SET", automatic)
        has_user_file = named != automatic and named.exists()
        if not self.config.is_on("CFG_MAKE_QUESTS", not has_user_file):
            if not named.is_file():
                raise self.config.error("CFG_QUESTION_SET", f"is {named}, which does not exist")
            return named
        if has_user_file:  # SphinxTrain would overwrite the user's file, but pstrain keeps it.
            log.warning("CFG_MAKE_QUESTS is on, so %s is not used", named)
        return None

    def ci_folder(self) -> Path:
        """Return the folder of the context-independent model."""
        return self.parameters(f"ci_{self.label}")

    def tied_folder(self) -> Path:
        """Return the folder of the tied triphone model."""
        return self.parameters(f"cd_{self.label}_{self.tying.n_senone}")

    def final_folder(self) -> Path:
        return self.tied_folder() if self.trains_triphones else self.ci_folder()

    def model_folders(self) -> list[Path]:
        """Return the folders of all the models that a full run makes and that can be tested."""
        if not self.trains_triphones:
            return [self.ci_folder()]
        endings = [""]
        if self.continuous:
            sizes = mixture_sizes(1, self.n_initial, self.n_final)
            if len(sizes) > 1:
                endings += [f"_{size}" for size in sizes]
        else:
            endings.append("_delinterp")
        return [self.ci_folder(), *(Path(f"{self.tied_folder()}{end}") for end in endings)]
