"""Steps that define, initialise and copy models, and add the files that the decoder needs."""

from pathlib import Path

from pstrain.formats.config import arg_file
from pstrain.formats.model import mdef
from pstrain.formats.model import topology as topology_format
from pstrain.formats.text import dictionary
from pstrain.frontend import encoder
from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS, SEMI
from pstrain.runner import Run, Step
from pstrain.steps import features
from pstrain.steps.options import FeatureSet, Topology, TrainingData, name_of, parameter_flags

DECODER_TOPN = 4  # PocketSphinx's default -topn: how many Gaussians of a codebook it uses
_CODEBOOK_UTTERANCES = 2500  # k-means uses about as many frames as this many utterances have


def published_files(data: TrainingData, model: ModelPaths) -> list[Path]:
    """Return the paths that `publish` writes or removes when it copies a model for decoding."""
    extras = ["mdef", "noisedict", "feat.params", "feature_transform"]
    if data.features.encoder:
        extras += encoder.FOLDER_FILES
    return [*model.parameters, *(model.folder / name for name in extras)]


def publish(step: Step, data: TrainingData, source: ModelPaths, folder: Path) -> None:
    """Copy the model `source` to `folder`, and add the other files that PocketSphinx needs."""
    step.mkdir(folder)
    # If an earlier model left these files, the decoder would wrongly use them for this model.
    step.remove(
        *(folder / name for name in ("feature_transform", "sendump", *encoder.FOLDER_FILES))
    )
    for path in source.parameters:
        step.copy(path, folder / path.name)
    step.copy(source.mdef, folder / "mdef")
    if data.features.transform:
        step.copy(data.features.transform, folder / "feature_transform")
    step.write_entries(folder / "noisedict", dictionary.read(data.corpus.fillers))
    pairs = data.features.feat_params()
    # With shared codebooks, PocketSphinx crashes if a codebook has fewer Gaussians than -topn.
    # It also treats any model with one state per phone as a model with shared codebooks.
    shared = data.topology.kind != CONTINUOUS or data.topology.n_state == 1
    if shared and source.n_density < DECODER_TOPN:
        pairs["-topn"] = str(source.n_density)
    step.write(folder / "feat.params", arg_file.as_text(pairs))
    if data.features.encoder:
        _publish_encoder(step, data.features, pairs, folder)


def _publish_encoder(step: Step, features: FeatureSet, pairs: dict[str, str], folder: Path) -> None:
    """Add an encoder, its licence and the decoder's settings to a model whose flags are `pairs`."""
    assert features.encoder
    step.copy(features.encoder.path, folder / encoder.FILE)
    step.write(folder / encoder.NOTICE_FILE, features.encoder.notice())
    settings = features.config.decoder_params() | dict(features.decoder_pairs)
    if "-topn" in pairs:
        settings["-topn"] = pairs["-topn"]
    step.write(folder / encoder.DECODER_PARAMS, arg_file.as_text(settings))


def copy(run: Run, data: TrainingData, source: ModelPaths, folder: Path) -> ModelPaths:
    """Run a step that copies a model to `folder`, ready for decoding. Return the copy."""
    model = source.moved(folder)
    run.step(
        f"copy to {name_of(folder)}",
        lambda step: publish(step, data, source, folder),
        uses=(data, source),
        makes=published_files(data, model),
    )
    return model


def define_phones(
    run: Run, phones: Path, topology: Topology, definition: Path, topology_file: Path
) -> None:
    """Write the context-independent model definition, and the HMM topology that all phones use."""

    def work(step: Step) -> None:
        step.mkdir(definition.parent, topology_file.parent)
        step.call("mk_mdef_gen", phnlstfn=phones, ocimdef=definition, n_state_pm=topology.n_state)
        step.write(topology_file, topology_format.left_to_right(topology.n_state, topology.skips))

    run.step("define the phones", work, uses=(phones, topology), makes=[definition, topology_file])


def define_tied_phones(run: Run, definition: Path, n_state: int, tied: Path) -> None:
    """Write a model definition in which all the states of a phone share one senone.

    `definition` is the context-independent model definition to read, and `tied` is the file to
    write.
    """

    def work(step: Step) -> None:
        step.call(
            "mk_mdef_gen", inCImdef=definition, ocimdef=tied, n_state_pm=n_state, tiestates=True
        )

    run.step("tie the states of each phone", work, uses=(definition, n_state), makes=[tied])


def list_phones(run: Run, definition: Path, path: Path) -> None:
    """Write the base phones of the model definition `definition` to the phone list `path`.

    The list has the format that the program mk_mdef_gen reads with its flag -phnlstfn. pstrain does
    not read this file. It is written for users' scripts that expect it.
    """

    def work(step: Step) -> None:
        step.write_lines(path, (f"{phone} - - - " for phone in mdef.read(definition).phones))

    run.step("list the phones", work, uses=definition, makes=[path])


def flat_start(
    run: Run,
    data: TrainingData,
    definition: Path,
    topology_file: Path,
    folder: Path,
    codebook: ModelPaths | None,
) -> ModelPaths:
    """Write a flat-start model in `folder`, and return it.

    Mixture weights are uniform. Every state gets the global mean and variance of the corpus, or the
    Gaussians of `codebook` if one is given.
    """
    model = ModelPaths.at(folder, definition, codebook.n_density if codebook else 1)
    topology = data.topology
    fileids = data.corpus.fileids

    def work(step: Step) -> None:
        step.mkdir(folder, step.scratch)
        step.call(
            "mk_flat",
            moddeffn=definition,
            topo=topology_file,
            mixwfn=model.mixture_weights,
            tmatfn=model.transition_matrices,
            nstream=topology.n_stream,
            ndensity=model.n_density,
        )
        if codebook:
            source = model._replace(means=codebook.means, variances=codebook.variances)
            _copy_parameters(step, topology, source, SEMI, model)
        else:
            _copy_global_gaussian(step, data, model)

    gaussians = codebook and (codebook.means, codebook.variances)
    uses = fileids, data.features, topology, definition, topology_file, gaussians
    run.step("flat start", work, uses=uses, makes=model.parameters)
    return model


def estimate_global_gaussian(
    step: Step, features: FeatureSet, fileids: Path, mean: Path, variance: Path, full: bool = False
) -> None:
    """Write the mean and the variance of all the corpus's frames to two parameter files.

    `mean` and `variance` are the paths of those files. With `full`, the variance file holds a full
    covariance matrix.
    """
    step.mkdir(step.scratch)
    corpus = {**features.flags(), "ctlfn": fileids, "accumdir": step.scratch}
    step.call("init_gau", corpus)
    step.call("norm", accumdir=step.scratch, meanfn=mean)
    step.call("init_gau", corpus, meanfn=mean, fullvar=full)
    step.call("norm", accumdir=step.scratch, varfn=variance, fullvar=full)


def _copy_global_gaussian(step: Step, data: TrainingData, model: ModelPaths) -> None:
    """Estimate one Gaussian from the whole corpus, and copy it to every senone of `model`."""
    full = data.topology.full_covariance
    mean = model.folder / "globalmean"
    variance = model.folder / "globalvar"
    estimate_global_gaussian(step, data.features, data.corpus.fileids, mean, variance, full)
    n_senone = mdef.read(model.mdef).n_senone
    copies = step.scratch / "copies"  # each line has a target index and a source index
    step.write_lines(copies, (f"{senone} 0" for senone in range(n_senone)))
    step.call("cp_parm", cpopsfn=copies, ncbout=n_senone, igaufn=mean, ogaufn=model.means)
    kind = "fullgaufn" if full else "gaufn"
    variances = {f"i{kind}": variance, f"o{kind}": model.variances}
    step.call("cp_parm", variances, cpopsfn=copies, ncbout=n_senone)


def quantise(run: Run, data: TrainingData, n_density: int, folder: Path) -> ModelPaths:
    """Cluster a sample of the frames by k-means into one codebook of `n_density` Gaussians.

    Return the codebook's paths. Only the files of means and variances are written.
    """
    codebook = ModelPaths.at(folder, Path(), n_density)
    fileids = data.corpus.fileids
    full = data.topology.full_covariance

    def work(step: Step) -> None:
        step.mkdir(folder, step.scratch)
        dump = {"segdmpdirs": step.scratch, "segdmpfn": step.scratch / "frames"}
        stride = max(1, len(features.listed_names(fileids)) // _CODEBOOK_UTTERANCES)
        vectors = data.features.flags()
        step.call("agg_seg", vectors, dump, ctlfn=fileids, segtype="all", stride=stride)
        step.call(
            "kmeans_init",
            {**vectors, "cepdir": None, "cepext": None},
            dump,
            gthobj="single",
            stride=1,
            ntrial=1,
            minratio=0.001,
            ndensity=n_density,
            reest=False,
            fullvar=full,
            meanfn=codebook.means,
            varfn=codebook.variances,
        )

    uses = fileids, data.features, n_density, full
    makes = [codebook.means, codebook.variances]
    run.step(f"codebook of {n_density} densities", work, uses=uses, makes=makes)
    return codebook


def copy_phone_parameters(
    run: Run, topology: Topology, source: ModelPaths, definition: Path, folder: Path
) -> ModelPaths:
    """Initialise a triphone model from the model `source`, and return the new model.

    Each phone or triphone in the model definition `definition` copies the parameters of the same
    unit in `source`. A triphone that `source` lacks copies its base phone.
    """
    model = ModelPaths.at(folder, definition, source.n_density)

    def work(step: Step) -> None:
        step.mkdir(folder)
        _copy_parameters(step, topology, source, topology.kind, model)

    uses = topology, source, definition
    run.step("copy the phones' parameters", work, uses=uses, makes=model.parameters)
    return model


def _copy_parameters(
    step: Step, topology: Topology, source: ModelPaths, source_kind: str, target: ModelPaths
) -> None:
    """Copy the parameters of the model `source` to the matching states of the model `target`.

    The program init_mixw does the copying. `source_kind` says whether `source` is continuous,
    semi-continuous or PTM.
    """
    step.call(
        "init_mixw",
        parameter_flags(source, "src_"),
        parameter_flags(target, "dest_"),
        src_moddeffn=source.mdef,
        src_ts2cbfn=source_kind,
        dest_moddeffn=target.mdef,
        dest_ts2cbfn=topology.kind,
        fullvar=topology.full_covariance,
    )


def write_sendump(step: Step, model: ModelPaths) -> None:
    """Write the model's `sendump` file, which holds its mixture weights in quantised form."""
    step.call(
        "mk_s2sendump",
        moddeffn=model.mdef,
        mixwfn=model.mixture_weights,
        sendumpfn=model.folder / "sendump",
        mwfloor=1e-7,
        pocketsphinx=True,
    )


def add_sendump(run: Run, model: ModelPaths) -> None:
    """Run a step that adds the file `sendump`, of quantised mixture weights, to a model.

    If a model has this file, PocketSphinx loads it in place of the file `mixture_weights`.
    """
    makes = [model.folder / "sendump"]
    run.step("sendump", lambda step: write_sendump(step, model), uses=model, makes=makes)
