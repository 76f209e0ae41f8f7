"""Read a project's settings, with a named configuration laid over them."""

import itertools
from importlib import resources
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.config import yaml_file, yaml_tree
from pstrain.formats.config.yaml_tree import Node
from pstrain.project.config.settings import NAME_RULE, Settings, is_usable_name

DEFAULT = "default"  # the name of config.yaml by itself


def load(*layers: Node) -> Settings:
    """Lay each layer over those before it. The settings must be valid after every one."""
    stages = itertools.accumulate(layers, yaml_tree.merged)
    *_, settings = (yaml_file.validate(Settings, stage) for stage in stages)
    return settings


def written(node: Node, section: str = "") -> dict[str, Node]:
    """Return the values under a node by their full names."""
    if not isinstance(node.value, dict):
        return {} if node.value is None else {section[:-1]: node}
    return {
        name: value
        for key, child in node.value.items()
        for name, value in written(child, f"{section}{key}.").items()
    }


def named(name: str, own: Path | None = None) -> Node:
    """Return a configuration that ships with pstrain, or that the file `own` adds or changes."""
    known = all_named(own)
    if name not in known:
        raise InputError(f"there is no configuration {name}; there are {', '.join(known)}")
    return known[name]


def all_named(own: Path | None = None) -> dict[str, Node]:
    with resources.as_file(resources.files("pstrain.etc") / "configs.yaml") as shipped:
        node = yaml_tree.load(shipped)
    if own and own.exists():
        node = yaml_tree.merged(node, yaml_tree.load(own))
    if not isinstance(node.value, dict):
        raise node.error("takes names of configurations, each with its settings below it")
    for name, child in node.value.items():
        if not is_usable_name(name):
            raise child.error(f"the name of a configuration {NAME_RULE}")
    return {DEFAULT: Node(None, node.path, 1), **node.value}
