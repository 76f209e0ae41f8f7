"""Make the front end of a project that has a pretrained encoder in place of cepstra.

The front end ends with a projection that is learnt from the training set. So, unlike cepstra, its
frames are not shared between experiments. They are stored in the experiment's work folder.
"""

from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

from pstrain import extras
from pstrain.frontend import encoder
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.normalisation import Normalisation
from pstrain.project import cepstra
from pstrain.project.config import encoder_recipe
from pstrain.project.config.encoder_recipe import EncoderTraits
from pstrain.project.config.settings import Settings
from pstrain.runner import FileSet, Run, Step
from pstrain.steps.features import listed_names
from pstrain.steps.options import FeatureSet
from pstrain.steps.transforms import Labels
from pstrain.storage.files import Place

FRAME_RATE = 100


def checked_name(name: Place) -> str:
    """Return the value of --encoder as it is saved in config.yaml, after loading that encoder.

    So a wrong name or a missing library is reported before the project is changed.
    """
    _load(str(name))
    return str(Path(name).resolve()) if str(name) and Path(name).is_dir() else str(name)


def traits(run: Run, settings: Settings) -> EncoderTraits:
    """Find the project's encoder, check the setting encoder.layers, and describe the encoder."""
    source = _source(run, settings)
    layers = settings.encoder.layers or ()

    def work(_: Step) -> dict[str, Any]:
        return asdict(_load(str(source), layers))

    title = f"look up the encoder {settings.encoder.name}"
    return EncoderTraits(**run.step(title, work, uses=(source, layers), makes=[]) or {})


def planned(
    run: Run, settings: Settings, fileids: Path, labels: Labels, mdef: Path, folder: Path
) -> FeatureSet:
    """Write the encoder's ONNX file in `folder`, and return the features that it will compute.

    The projection is solved on the utterances in the list `fileids`, whose frames have `labels`.
    `mdef` is the definition of the model that labelled them.
    """
    chosen = settings.encoder
    assert chosen.dimension, "the recipe has chosen it"
    path = folder / encoder.FILE
    audio = cepstra.audio(run, settings)
    copies = settings.training.augmented_copies()
    is_degraded = any(copy.seed for copy in copies)
    sounds = settings.training.noises, settings.training.rooms
    noises, rooms = (run.root / name if name and is_degraded else None for name in sounds)
    flags = {
        "name": _source(run, settings),
        "layers": chosen.layers,
        "ncep": chosen.dimension,
        "samprate": settings.audio.sample_rate,
        "di": audio.folder,
        "ei": audio.extension,
        "segdir": labels.folder,
        "moddeffn": mdef,
        "speeds": tuple(copy.speed for copy in copies) or None,
        "degrades": tuple(copy.seed for copy in copies) or None,
        "noisedir": noises,
        "roomdir": rooms,
        "maxhours": encoder_recipe.PROJECTION_HOURS,
        "lonewords": chosen.lone_words or None,
    }

    def work(step: Step) -> str:
        step.mkdir(step.scratch, folder)
        labelled = labels.write_list(step, fileids)
        return str(step.call("mk_encoder", flags, ctlfn=labelled, outfn=path))

    names = listed_names(fileids) if fileids.exists() else ()  # a dry run may have no list yet
    uses = flags, fileids, labels, FileSet(audio.folder, names, audio.extension)
    checksum = run.step("project the encoder's states", work, uses=uses, makes=[path])
    rate = settings.audio.sample_rate
    front_end = EncoderFrontEnd(path, checksum or "", rate, FRAME_RATE, chosen.dimension)
    vectors = VectorConfig("1s_c", chosen.dimension, Normalisation(cmn="none"))
    config = FeatureConfig(front_end, vectors)
    return FeatureSet(PurePath(folder / "features"), "mfc", config, encoder_recipe.DECODER_SETTINGS)


def _source(run: Run, settings: Settings) -> Path | str:
    """Return the folder of the project's encoder, or else its name on Hugging Face."""
    name = settings.encoder.name
    assert name
    return run.root / name if (run.root / name).is_dir() else name


def _load(name: str, layers: tuple[int, ...] = ()) -> EncoderTraits:
    """Read an encoder's configuration. Raise InputError if it lacks one of `layers`."""
    extras.require("encoder", "training with an encoder")
    from pstrain.neural.checkpoint import EncoderCheckpoint

    checkpoint = EncoderCheckpoint(name)
    for layer in layers:
        checkpoint.check_layer(layer)
    return EncoderTraits(checkpoint.kind, checkpoint.depth)
