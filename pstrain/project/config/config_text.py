"""Write settings as YAML: the config.yaml of a new project, or a few lines to add to one."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pstrain.formats.config import setting_types, yaml_tree
from pstrain.project.config.settings import Settings

# The terms in which the settings say what the rules choose.
RULE_TERMS = {
    "plain": "training.lda_dimension is set, or the model is ptm or semi",
    "narrow": "there are fewer than three speakers, and no copy is degraded",
    "broad": "the corpus has three or more speakers, and at least 1,000 different words",
    "sparse": "it has that many words, but fewer speakers and under half an hour of speech",
}
_TEMPLATE_START = """\
# The settings of a pstrain project. Paths are relative to the folder that holds etc/.
# To set one, remove its first "# " and give your value. A value that is shown is the default.
# Where none is shown, "Unset" says what the rules choose, in these terms:
""" + "".join(f"#   {term}: {meaning}\n" for term, meaning in RULE_TERMS.items())


def as_yaml(value: object) -> str:
    """Return a value, or that of a node, as it is typed after a colon."""
    if isinstance(value, yaml_tree.Node):
        value = value.value
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | Path):
        text = str(value)
        is_plain = text[:1].isalnum() and all(c.isalnum() or c in "_./-" for c in text)
        return text if is_plain and text.lower() != "null" else json.dumps(text, ensure_ascii=False)
    return f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)


def config_template(values: Mapping[str, object]) -> str:
    """Return a config.yaml that sets `values`, and shows every other setting as a comment."""

    def line(setting: setting_types.Setting) -> str:
        key, value = setting.name.rpartition(".")[2], values.get(setting.name, setting.default)
        pair = f"{'' if setting.name in values else '# '}{key}: {as_yaml(value)}"
        unset = f" Unset: {setting.unset}." if setting.unset else ""
        return f"{pair:<30}  # {setting.doc}{unset}"

    return _TEMPLATE_START + _nested((x.name, line(x)) for x in setting_types.settings(Settings))


def config_lines(values: Mapping[str, object]) -> str:
    """Return YAML that sets only `values`."""
    pairs = sorted(values.items())
    return _nested((name, f"{name.rpartition('.')[2]}: {as_yaml(value)}") for name, value in pairs)


def _nested(lines: Iterable[tuple[str, str]]) -> str:
    """Put each line under the sections of its setting's name."""
    result = []
    previous: list[str] = []
    for name, line in lines:
        sections = name.split(".")[:-1]
        for depth, section in enumerate(sections):
            if sections[: depth + 1] != previous[: depth + 1]:
                result.append(f"{'  ' * depth or chr(10)}{section}:\n")
        result.append(f"{'  ' * len(sections)}{line}\n")
        previous = sections
    return "".join(result)
