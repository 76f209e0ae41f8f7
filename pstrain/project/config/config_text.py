"""Write settings as YAML: the config.yaml of a new project, or a few lines to add to one."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pstrain.formats.config import setting_types, yaml_tree
from pstrain.project.config.settings import Settings

# The terms that the descriptions of unset settings use for kinds of model and corpus.
RULE_TERMS = {
    "plain": "training.lda_dimension is set, or the model is ptm or semi",
    "narrow": "there are fewer than three speakers, and no augmented copy is degraded",
    "broad": "the corpus has three or more speakers, and at least 1,000 different words",
    "large": "the corpus has at least 1,000 different words, fewer than three speakers and at "
    "least half an hour of speech, and an augmented copy is degraded",
    "sparse": "the corpus has at least 1,000 different words, but fewer than three speakers and "
    "under half an hour of speech",
}
_TEMPLATE_START = """\
# The settings of a pstrain project. Paths are relative to the folder that holds etc/.
# To change a setting, remove the first "# " from its line. The values shown are the defaults.
# If no value is shown, a rule chooses one. "Unset" tells what it chooses, and uses these terms:
""" + "".join(f"#   {term}: {meaning}\n" for term, meaning in RULE_TERMS.items())


def as_yaml(value: object) -> str:
    """Return a setting's value as YAML text. `value` may also be a node of a parsed YAML file."""
    if isinstance(value, yaml_tree.Node):
        value = value.value
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | Path):
        text = str(value)
        return json.dumps(text, ensure_ascii=False) if _needs_quotes(text) else text
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else str(value)


def _needs_quotes(text: str) -> bool:
    if not text[:1].isalnum() or text.lower() == "null":
        return True
    return not all(character.isalnum() or character in "_./-" for character in text)


def config_template(values: Mapping[str, object]) -> str:
    """Return a config.yaml that sets `values`, and shows every other setting as a comment."""

    def line(setting: setting_types.Setting) -> str:
        if setting.name in values:
            pair = _pair(setting.name, values[setting.name])
        else:
            pair = f"# {_pair(setting.name, setting.default)}"
        unset = f" Unset: {setting.unset}." if setting.unset else ""
        return f"{pair:<30}  # {setting.doc}{unset}"

    lines = [(setting.name, line(setting)) for setting in setting_types.settings(Settings)]
    return _TEMPLATE_START + _nested(lines)


def config_lines(values: Mapping[str, object]) -> str:
    """Return YAML that sets only `values`, whose keys are names such as training.ci.topn."""
    return _nested((name, _pair(name, values[name])) for name in sorted(values))


def _pair(name: str, value: object) -> str:
    """Return the YAML line for one setting, such as "topn: 4" for training.ci.topn."""
    return f"{name.rpartition('.')[2]}: {as_yaml(value)}"


def _nested(lines: Iterable[tuple[str, str]]) -> str:
    """Return YAML text in which the lines of settings are indented under their sections.

    Each item of `lines` is a dotted name, such as training.ci.topn, and that setting's line.
    """
    result = []
    previous: list[str] = []
    for name, line in lines:
        sections = name.split(".")[:-1]
        for depth, section in enumerate(sections):
            if sections[: depth + 1] != previous[: depth + 1]:
                start = "  " * depth if depth else "\n"  # a blank line precedes a top section
                result.append(f"{start}{section}:\n")
        result.append(f"{'  ' * len(sections)}{line}\n")
        previous = sections
    return "".join(result)
