"""Package a trained model: put it in one folder with all that PocketSphinx needs to use it.

Beside the model's files are its dictionary, a language model, and a README.md that describes the
model (the model card).
"""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pstrain import __version__
from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import LANGUAGE_MODEL, Recognizer
from pstrain.formats.model import mdef
from pstrain.formats.text import control
from pstrain.frontend import encoder
from pstrain.hmm.model import DECODER_FILES, FILLERS
from pstrain.model_folder import DICTIONARY, LANGUAGE
from pstrain.project import evaluation
from pstrain.project.config.settings import Settings
from pstrain.project.data_folder import DataFolder
from pstrain.project.evaluation import Evaluation
from pstrain.project.layout import PACKAGE, Project
from pstrain.project.setup.record import ProjectRecord
from pstrain.project.training_stages import TrainedModel
from pstrain.runner import Run, Step
from pstrain.storage import files, ownership
from pstrain.text import lexicon

log = logging.getLogger(__name__)

CARD = "README.md"
MARK = ".made-by-pstrain"  # the folder's ledger, which also shows that the folder is a package
_EDITABLE = (DICTIONARY, LANGUAGE_MODEL)  # users may add words, or use their own model


def check_ours(folder: Path) -> None:
    """Raise `InputError` unless `folder` is new, is empty, or holds a model packaged earlier."""
    ownership.check_folder(folder, [MARK], "a model that pstrain has packaged")


def usage(folder: Path, settings: Settings, search: Mapping[str, object] | None = None) -> str:
    """Return example Python code that decodes a recording with the model packaged in `folder`.

    `search` has the decoder's settings that say what may be heard, such as {"lm": path}. The
    default is the package's language model.
    """
    values: dict[str, object] = {"hmm": folder, "dict": folder / DICTIONARY}
    if settings.encoder.name:
        values["featparams"] = folder / encoder.DECODER_PARAMS
    values |= search or {"lm": folder / LANGUAGE_MODEL}
    arguments = "".join(
        f"    {name}={str(value) if isinstance(value, Path) else value!r},\n"
        for name, value in values.items()
    )
    # A grammar or a keyword list may find nothing.
    result = "decoder.hyp().hypstr" if "lm" in values else "decoder.hyp() and decoder.hyp().hypstr"
    sample_rate = settings.audio.sample_rate
    if settings.encoder.name:
        return (
            "import wave\n"
            "import numpy\n"
            "from onnxruntime import InferenceSession\n"
            "from pocketsphinx import Decoder\n"
            f"encoder = InferenceSession({str(folder / encoder.FILE)!r})\n"
            f"decoder = Decoder(\n{arguments})\n"
            f"speech = wave.open('speech.wav')  # mono, 16 bits, {sample_rate} Hz\n"
            "samples = numpy.frombuffer(speech.readframes(speech.getnframes()), 'int16')\n"
            "(frames,) = encoder.run(None, {'samples': samples.astype('float32') / 32768})\n"
            "decoder.start_utt()\n"
            "decoder.process_cep(frames.tobytes(), full_utt=True)\n"
            "decoder.end_utt()\n"
            f"print({result})\n"
        )
    # With full_utt, PocketSphinx has no cepstral mean for digital silence, and finds every keyword.
    whole = "" if "kws" in values else ", full_utt=True"
    return (
        "import wave\n"
        "from pocketsphinx import Decoder\n"
        f"decoder = Decoder(\n{arguments})\n"
        f"speech = wave.open('speech.wav')  # mono, 16 bits, {sample_rate} Hz\n"
        "decoder.start_utt()\n"
        f"decoder.process_raw(speech.readframes(speech.getnframes()){whole})\n"
        "decoder.end_utt()\n"
        f"print({result})\n"
    )


def package(
    run: Run,
    project: Project,
    lists: DataFolder,
    target: str,
    trained: TrainedModel,
    tested: Evaluation | None,
    folder: Path,
) -> None:
    """Copy a trained model, its dictionary and a language model into `folder`, with a README.

    First check that PocketSphinx can decode with them. `target` is the name under which the model
    was built, such as "cd-8g". `tested` has its test results, if any.
    """
    check_ours(folder)
    model = trained.model.folder
    settings = project.settings
    lm = evaluation.training_lm(run, lists, project.places.work)
    sources = {name: model / name for name in DECODER_FILES if (model / name).exists()}
    sources |= {DICTIONARY: lists.dictionary, LANGUAGE_MODEL: lm}
    language = ProjectRecord(run.root).sources.number_language
    # Edits stay only in the project's own package. A folder named with --output is an output like
    # any other, so it is always written in full.
    editable = _EDITABLE if folder == project.root / PACKAGE else ()

    def work(step: Step) -> None:
        first = next(recordings(run, project, lists))
        words = lexicon.load(lists.dictionary, model / FILLERS)
        rate = settings.audio.sample_rate
        with Recognizer(model, words, lm) as recognizer:  # to prove that PocketSphinx can use it
            recognizer.transcribe(first.samples(rate)[:rate], rate)
        parts = [*description(project, lists, target, trained, tested), *_use(settings)]
        texts = {CARD: card(project, parts), LANGUAGE: language and f"{language}\n"}
        replace(folder, sources, texts, _kept_edits(folder, sources, editable))

    uses = (
        sources,
        _results(tested),
        language,
        editable,
        trained.choices,
        settings.project,
        project.config,
        lists.training.fileids,
    )
    makes = [folder / name for name in (*DECODER_FILES, DICTIONARY, LANGUAGE_MODEL, LANGUAGE, CARD)]
    run.step(f"package in {run.relative(folder)}", work, uses=uses, makes=makes, shared=True)
    kept = _kept_edits(folder, sources, editable)
    if kept:
        log.warning(
            "your edits stay in %s; to get the trained version again, remove the file",
            " and ".join(run.relative(folder / name) for name in kept),
        )


def recordings(run: Run, project: Project, lists: DataFolder) -> Iterator[Utterance]:
    """Yield the recordings of the training set, without their text."""
    settings = project.settings
    for entry in control.read(lists.training.fileids):
        name = f"{entry.name}.{settings.audio.format}"
        yield Utterance(entry.id, run.root / settings.audio_folder / name)


def dictionary_in_use(project: Project, lists: DataFolder) -> Path:
    """Return the dictionary of the project's package if the user edited it, or else training's."""
    folder = project.root / PACKAGE
    is_edited = _kept_edits(folder, {DICTIONARY: lists.dictionary}, [DICTIONARY])
    return folder / DICTIONARY if is_edited else lists.dictionary


def _kept_edits(folder: Path, sources: Mapping[str, Path], editable: Sequence[str]) -> list[str]:
    """Return the names of the files in a packaged model whose edits by the user should stay.

    Only the files named in `editable` are considered. `sources` maps each name to the file that
    training made. An edit stays if that file has not changed since it was last copied to `folder`.
    A file that the user has emptied does not count as edited.
    """
    ledger = ownership.Ledger(folder / MARK)
    kept = []
    for name in editable:
        path = folder / name
        is_edited = ledger.is_edit_of(path, ownership.digest(sources[name]))
        if is_edited and path.is_file() and path.stat().st_size:
            kept.append(name)
    return kept


def replace(
    folder: Path, sources: Mapping[str, Path], texts: Mapping[str, str | None], kept: Sequence[str]
) -> None:
    """Write the files of a packaged model in `folder`, replacing any earlier version.

    `sources` maps a file name to the file to copy, and `texts` maps a file name to its text. The
    names in `kept` are not copied, because the user's edits stay there. Files that the user added
    stay too, unless the decoder would load them as a part of the model.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()
    ledger = ownership.Ledger(folder / MARK)
    loaded = {folder / name for name in (*DECODER_FILES, LANGUAGE)}
    earlier = {path for path in ledger.paths() if path.parent == folder and path.name not in kept}
    with ledger.writing(obsolete=sorted(loaded | earlier)):
        for name, source in sources.items():
            if name not in kept:
                with files.writing(folder / name) as draft:
                    shutil.copyfile(source, draft)
        for name, text in texts.items():
            if text:
                files.write_text(folder / name, text)


def facts(project: Project, target: str, trained: TrainedModel, n_utterance: int) -> list[str]:
    """Return lines that describe a trained model, for its README.md and the training report."""
    settings = project.settings
    definition = mdef.read(trained.model.mdef)
    vectors = trained.data.features.config.vectors
    n_lda = trained.data.features.n_dimension
    features = f"{vectors.feat} of {vectors.ceplen} cepstra"
    if settings.encoder.name:
        features = f"{vectors.ceplen} values from the encoder {Path(settings.encoder.name).name}"
    return [
        f"Made by pstrain {__version__}: target {target}, configuration {project.config}",
        f"Trained on {n_utterance} utterances at {settings.audio.sample_rate} Hz",
        f"Model: {settings.training.model_type}; {len(definition.phones)} phones of "
        f"{definition.n_state} states; {definition.n_senone} senones; "
        f"mixtures of at most {trained.model.n_density}",
        f"Features: {features}" + (f", reduced to {n_lda} values by LDA and MLLT" if n_lda else ""),
    ]


def description(
    project: Project,
    lists: DataFolder,
    target: str,
    trained: TrainedModel,
    tested: Evaluation | None,
    level: int = 2,
) -> list[str]:
    """Return the parts of a README.md on a model's test and training, with headings of `level`."""
    n_utterance = len(control.read(lists.training.fileids))
    made = [*facts(project, target, trained, n_utterance), *map(str, trained.choices)]
    return [
        f"{'#' * level} Test",
        "\n".join(f"- {line}" for line in _results(tested)),
        f"{'#' * level} Training",
        "\n".join(f"- {fact}" for fact in made),
    ]


def _results(tested: Evaluation | None) -> list[str]:
    return tested.summary() if tested else ["Not tested."]


def _use(settings: Settings) -> list[str]:
    """Return the parts of a README.md that show how to decode with a full model."""
    return [
        "## Use",
        f"`{LANGUAGE_MODEL}` is built from the training text. Replace it with a language model of "
        "what you expect to hear. In this folder:",
        f"```python\n{usage(Path(), settings)}```",
    ]


def card(project: Project, parts: Sequence[str]) -> str:
    """Return the README.md of a packaged model: its title, and then the paragraphs `parts`."""
    about = project.settings.project
    title = f"# {about.name}, version {about.version}"
    start = [title, about.description, "An acoustic model for PocketSphinx."]
    if project.settings.encoder.name:
        start.append(
            f"Its features come from the pretrained encoder in `{encoder.FILE}`, which needs ONNX "
            f"Runtime. `{encoder.NOTICE_FILE}` has that encoder's credit and licence."
        )
    return "\n\n".join(filter(None, [*start, *parts])) + "\n"
