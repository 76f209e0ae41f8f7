"""Read a project's settings, and apply a named configuration to them.

A named configuration, such as `telephone`, is a set of values that override those of config.yaml.
Some ship with pstrain. A project can add more, or change those, in its etc/configs.yaml.
"""

import itertools
from dataclasses import replace
from importlib import resources
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.config import yaml_file, yaml_tree
from pstrain.formats.config.yaml_tree import Node
from pstrain.project.config.settings import ENCODER_DENSITIES, NAME_RULE, Settings, is_usable_name

DEFAULT = "default"  # the configuration that overrides nothing


def load(*layers: Node) -> Settings:
    """Merge parsed YAML files into one `Settings`. Later files override earlier ones.

    The settings are checked after each file is merged, so a later file cannot hide a mistake.
    """
    stages = list(itertools.accumulate(layers, yaml_tree.merged))
    checked = [yaml_file.validate(Settings, stage) for stage in stages]
    settings = checked[-1]
    if not settings.encoder.name:
        return settings
    _refuse_cepstral_settings(settings, written(stages[-1]))
    # This default cannot wait for the recipe, because it decides which stages there are.
    densities = settings.training.densities or ENCODER_DENSITIES
    return replace(settings, training=replace(settings.training, densities=densities))


def _refuse_cepstral_settings(settings: Settings, nodes: dict[str, Node]) -> None:
    """Raise InputError for a setting that could have no effect on a model with an encoder.

    `nodes` has the place where each setting was written. The plain feature settings are accepted,
    such as those of `telephone`, because the model that labels the frames does use them.
    """
    if settings.audio.sample_rate not in (8000, 16000):
        cause = "audio.sample_rate must be 16000 or 8000, because this model has an encoder"
        raise nodes["audio.sample_rate"].error(cause)
    plain = Settings(audio=settings.audio).for_helper_model(settings.training).features
    for name, value in vars(settings.features).items():
        if value not in (None, getattr(plain, name)):
            cause = "is for cepstra, but this model has an encoder; remove it"
            raise nodes[f"features.{name}"].error(f"features.{name} {cause}")
    if settings.training.lda_dimension:
        cause = "training.lda_dimension is for cepstra; with an encoder, set encoder.dimension"
        raise nodes["training.lda_dimension"].error(cause)
    if not settings.training.continuous:
        cause = "training.model_type must be continuous, because this model has an encoder"
        raise nodes["training.model_type"].error(cause)


def written(node: Node, section: str = "") -> dict[str, Node]:
    """Return the values that parsed YAML sets, under dotted names such as training.ci.topn."""
    if not isinstance(node.value, dict):
        return {} if node.value is None else {section[:-1]: node}
    return {
        name: value
        for key, child in node.value.items()
        for name, value in written(child, f"{section}{key}.").items()
    }


def named(name: str, project_file: Path | None = None) -> Node:
    """Return the configuration called `name`: a set of values that override config.yaml.

    It is either built into pstrain, or defined in `project_file`, the project's configs.yaml.
    """
    known = all_named(project_file)
    if name not in known:
        raise InputError(f"there is no configuration {name}; there are {', '.join(known)}")
    return known[name]


def all_named(project_file: Path | None = None) -> dict[str, Node]:
    """Return all the configurations by name: the built-in ones and those in `project_file`.

    A configuration, such as `telephone`, is a set of values that override config.yaml.
    """
    with resources.as_file(resources.files("pstrain.etc") / "configs.yaml") as shipped:
        node = yaml_tree.load(shipped)
    if project_file and project_file.exists():
        node = yaml_tree.merged(node, yaml_tree.load(project_file))
    if not isinstance(node.value, dict):
        raise node.error("takes names of configurations, each with its settings below it")
    for name, child in node.value.items():
        if not is_usable_name(name):
            raise child.error(f"the name of a configuration {NAME_RULE}")
    return {DEFAULT: Node(None, node.path, 1), **node.value}
