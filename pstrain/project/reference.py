"""Text made from the settings' declarations: a new config.yaml, and the reference page."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pstrain.formats import yaml_file
from pstrain.project import configuration
from pstrain.project.settings import Settings

_TEMPLATE_START = """\
# The settings of a pstrain project. Paths are relative to the folder that holds etc/.
# Each comment shows a default. To set one, remove its first "# " and give your value.
"""
_PAGE_START = """\
# Settings

A project's `etc/config.yaml` holds only what you want to fix; all else has the default below.
Paths are relative to the project's folder.

```yaml
training:
  senones: 1000
  tied:
    abeam: 1e-100
```

A section may appear twice. Two values for one setting, or an unknown name, are an error that gives
the line.
"""
_NAMED_START = """\
## Named configurations

`--config NAME` lays one of these over `config.yaml`. Its models are kept apart, in folders such as
`cd-8g-NAME`. A project can add its own, or change these, in `etc/configs.yaml`:

```yaml
large:
  training: {senones: 2000, densities: 16}
```
"""


def as_yaml(value: object) -> str:
    if isinstance(value, yaml_file.Node):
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

    def line(each: yaml_file.Setting) -> str:
        key, value = each.name.rpartition(".")[2], values.get(each.name, each.default)
        pair = f"{'' if each.name in values else '# '}{key}: {as_yaml(value)}"
        return f"{pair:<30}  # {each.doc}"

    return _TEMPLATE_START + _nested((x.name, line(x)) for x in yaml_file.settings(Settings))


def config_lines(values: Mapping[str, object]) -> str:
    """Return YAML that sets only `values`."""
    pairs = sorted(values.items())
    return _nested((name, f"{name.rpartition('.')[2]}: {as_yaml(value)}") for name, value in pairs)


def _nested(lines: Iterable[tuple[str, str]]) -> str:
    """Put each line under the sections of its setting's name."""
    result = []
    before: list[str] = []
    for name, line in lines:
        sections = name.split(".")[:-1]
        for depth, section in enumerate(sections):
            if sections[: depth + 1] != before[: depth + 1]:
                result.append(f"{'  ' * depth or chr(10)}{section}:\n")
        result.append(f"{'  ' * len(sections)}{line}\n")
        before = sections
    return "".join(result)


def settings_page() -> str:
    """Return docs/settings.md."""
    parts = [_PAGE_START]
    every = yaml_file.settings(Settings)
    for section, group in itertools.groupby(every, lambda each: each.name.rpartition(".")[0]):
        rows = (
            f"| `{x.name.rpartition('.')[2]}` | {_code(x.default)} | {x.takes} | {x.doc} |\n"
            for x in group
        )
        heading = "| Setting | Default | Takes | Meaning |\n|---|---|---|---|\n"
        parts.append(f"## {section}\n\n{_section_doc(section)}\n\n{heading}{''.join(rows)}")
    parts.append(_NAMED_START)
    for name, node in configuration.all_named().items():
        if values := configuration.written(node):
            parts.append(f"### {name}\n\n```yaml\n{config_lines(values).strip()}\n```\n")
    return "\n".join(parts)


def _code(default: object) -> str:
    return "unset" if default is None else f"`{as_yaml(default)}`"


def _section_doc(name: str) -> str:
    section, doc = Settings(), ""
    for part in name.split("."):
        doc = next(f.metadata["doc"] for f in dataclasses.fields(section) if f.name == part)
        section = getattr(section, part)
    return doc
