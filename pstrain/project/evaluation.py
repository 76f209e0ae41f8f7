"""Decode an experiment's test set with a model, and save the error rates beside the model."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pstrain import model
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.decoding.scoring import ErrorRates, Rate
from pstrain.formats.text import control, dictionary, transcript
from pstrain.formats.text.dictionary import base_word
from pstrain.model import AcousticModel
from pstrain.project import cepstra, lm_folds
from pstrain.project.config.settings import Settings
from pstrain.project.data_folder import DataFolder
from pstrain.project.layout import Project
from pstrain.project.lm_folds import Sentence
from pstrain.project.setup.record import ProjectRecord
from pstrain.runner import Run, Step
from pstrain.steps.decoding import DecodingResult, DecodingTask, decode
from pstrain.storage import files
from pstrain.storage.files import read_json, write_json
from pstrain.text.language_model import ORDER, LanguageModel
from pstrain.text.phrase_names import is_phrase

RESULT = "test.json"
# Adaptation usually removes at least a fifth of the errors, for the voices that it hears. So it is
# suggested if the error rate of en-us is less than this many times that of the trained model.
_ADAPTED_GAIN = 1.25
# The comparison with en-us only guides that advice, and decoding is slow. So it uses about this
# much of the test set.
_EN_US_SECONDS = 60
_HIGH_ERROR_RATE = 0.15  # above this, an ordinary model's result suggests an encoder
_ENCODER_ADVICE = (
    "Training with `--encoder whisper-base` is likely to help. In our tests it removed about half "
    "or more of the word errors in English, and a few in a language that Whisper does not know. "
    "It needs the extra `encoder`, a download of 290 MB, and about 2 CPU minutes for each hour of "
    "speech. The model takes 30 MB, and an application needs ONNX Runtime beside PocketSphinx."
)


@dataclass(frozen=True)
class Evaluation(ErrorRates):
    """The result of decoding a test set: its error rates, and the language model used.

    `alignments` is the file that aligns each hypothesis with its reference text.
    """

    language_model: Path | None  # None if it was built from the training text
    alignments: Path
    caveat: str = ""  # a note about test sentences that are also in the training text
    en_us: Rate | None = None  # the word error rate of PocketSphinx's en-us, if it was tested
    has_encoder: bool = False  # whether the model's front end is a pretrained encoder
    # If en-us took only a sample of the test, this model's word error rate on that sample.
    on_sample: Rate | None = None

    @property
    def language_model_used(self) -> str:
        """The path of the language model, or a note that it was built from the training text."""
        return str(self.language_model or "built from the training text")

    @property
    def remarks(self) -> list[str]:
        """Sentences that help a reader to interpret the word error rate."""
        lines = [self.caveat] if self.caveat else []
        if self.en_us:
            theirs = f"PocketSphinx's en-us makes {self.en_us.rate:.1%} errors"
            if self.on_sample:
                lines.append(
                    f"On a sample of {self.en_us.total} words of the test, {theirs}, and this "
                    f"model {self.on_sample.rate:.1%}."
                )
            else:
                lines.append(f"On the same test, {theirs}.")
            if self.en_us.rate < _ADAPTED_GAIN * (self.on_sample or self.words).rate:
                lines.append(
                    "For a speaker whom you can record, it may serve you better after "
                    "`pstrain adapt en-us` on that voice. Adapting does not help other voices."
                )
        if self.words.rate > _HIGH_ERROR_RATE and not self.has_encoder:
            lines.append(_ENCODER_ADVICE)
        return lines

    def summary(self) -> list[str]:
        """Return the lines that `pstrain test` prints."""
        return [
            f"Word error rate: {self.words}",
            f"Sentence error rate: {self.sentences}",
            f"Phone error rate: {self.phones}",
            f"Out of vocabulary: {self.out_of_vocabulary:.1%}",
            f"Language model: {self.language_model_used}",
            *self.remarks,
        ]


def training_lm(
    run: Run,
    lists: DataFolder,
    folder: Path,
    name: str = "training",
    without: frozenset[Sentence] = frozenset(),
) -> Path:
    """Write a trigram language model of the training text to `folder`, and return its path.

    The file is called `name`.lm. The sentences in `without` are left out. Dictionary words that are
    not in the text are added as unigrams.
    """
    text = lists.training.transcription
    path = folder / f"{name}.lm"

    def work(_: Step) -> None:
        words = {base_word(entry.word) for entry in dictionary.read(lists.dictionary)}
        # Words that were added only for the test set would make the error rate too low.
        words -= {word for _, word in files.read_lines(lists.test_words)}
        # Training has dictionary entries for whole phrases, such as the readings of a number.
        words = {word for word in words if not is_phrase(word)}
        sentences = map(lm_folds.sentence, transcript.read(text))
        kept = (sentence for sentence in sentences if sentence not in without)
        known = ([word for word in sentence if word in words] for sentence in kept)
        LanguageModel(known, ORDER, sorted(words)).write(path)

    title = "language model from the training text"
    uses = text, lists.dictionary, lists.test_words, sorted(without)
    run.step(title, work, uses=uses, makes=[path])
    return path


def decoding_task(run: Run, settings: Settings, part: CorpusFiles, lm: Path | None) -> DecodingTask:
    """Return the files and options for decoding `part` with the language model `lm`.

    `part` is the test set, or the held-out set that is used for early stopping.
    """
    audio = cepstra.audio(run, settings)
    task = DecodingTask(part.fileids, part.transcription, audio, part.dictionary, lm)
    return replace(task, language=ProjectRecord(run.root).sources.number_language)


def test(run: Run, project: Project, lists: DataFolder, target: str, lm: Path | None) -> Evaluation:
    """Decode the test set with the model `target`, and save and return the error rates.

    If `lm` is None, a language model is built from the training text.
    """
    places = project.places
    saved = places.of(target) / RESULT
    used = lm or training_lm(run, lists, places.work)
    task = decoding_task(run, project.settings, lists.test, used)
    caveat = ""
    if not lm:
        repeats = lm_folds.find(
            transcript.read(lists.training.transcription), transcript.read(lists.test.transcription)
        )
        caveat = repeats.note
        task = replace(task, other_lms=_fold_lms(run, lists, places.work, repeats))
    decoded = decode(run, task, places.model(target), saved.with_suffix(""), keep_case=True)
    assert decoded, "a test is never a dry run"
    rates = decoded.rates
    lm_name = run.relative(lm) if lm else None
    data = asdict(rates) | {"language_model": lm_name}
    run.step("save the error rates", lambda _: write_json(saved, data), uses=data, makes=[saved])
    en_us, on_sample = _test_en_us(run, project, task, decoded)
    return Evaluation(
        **vars(rates),
        language_model=Path(lm_name) if lm_name else None,
        alignments=saved.resolve().with_suffix(".align"),
        caveat=caveat,
        en_us=en_us,
        has_encoder=bool(project.settings.encoder.name),
        on_sample=on_sample,
    )


def _fold_lms(
    run: Run, lists: DataFolder, folder: Path, repeats: lm_folds.Repeats
) -> dict[str, Path]:
    """Write language models that have not seen the test sentences they will decode.

    `repeats` divides the test sentences that are also in the training text into groups, called
    folds. Each fold gets a model that is built without its sentences. Return a mapping from the id
    of each test utterance in a fold to the path of that fold's model.
    """
    id_of = {entry.name: entry.id for entry in control.read(lists.test.fileids)}
    lms = {}
    for number, (fold, names) in enumerate(zip(repeats.folds, repeats.ids, strict=True), 1):
        path = training_lm(run, lists, folder, f"test-{number}", fold)
        for name in names:
            lms[id_of[name]] = path
    return lms


def _test_en_us(
    run: Run, project: Project, task: DecodingTask, own: DecodingResult
) -> tuple[Rate | None, Rate | None]:
    """Return the word error rate of PocketSphinx's en-us model on the same test, for comparison.

    It is None if that model does not suit the project's phones or sample rate. If it took only a
    sample of the test, the second result is the rate of the `own` model on that sample.
    """
    max_seconds = _EN_US_SECONDS if own.word_counts else math.inf
    folder = model.built_in_folder()

    def work(_: Step) -> dict[str, Any] | None:
        english = AcousticModel.load(folder)
        entries = dictionary.read(task.dictionary)
        if project.settings.audio.sample_rate < english.sample_rate or not english.suits(entries):
            return None
        with run.journal.muting("pstrain"):  # the main test has already given the same warnings
            decoded = task.evaluate(run, folder, max_seconds=max_seconds)
        return asdict(decoded.rates.words) | {"ids": [each.id for each in decoded.words]}

    uses = task, task.inputs(task.recorded()), project.settings.audio
    saved = run.step("compare with en-us", work, uses=uses, makes=[])
    if not saved:
        return None, None
    record = dict(saved)
    ids = record.pop("ids", ())  # older records lack them, and are of the whole test
    is_sample = 0 < len(ids) < len(own.word_counts)
    on_sample = Rate.of([own.word_counts[name] for name in ids]) if is_sample else None
    return Rate(**record), on_sample


def retest(run: Run, project: Project, lists: DataFolder, target: str) -> Evaluation | None:
    """Return the result of the last test of the model `target`, decoding again if needed.

    Return None if the model was never tested, or if the test set or the language model is gone.
    """
    last = read_json(project.places.of(target) / RESULT)
    lm = last.get("language_model") and run.root / last["language_model"]
    if last and lists.has_test_set() and (lm is None or lm.exists()):
        return test(run, project, lists, target, lm)
    return None
