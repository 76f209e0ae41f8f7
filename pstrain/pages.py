"""Render the web pages that commands write. Values are escaped, so users' text stays text."""

from typing import Any


def render(template: str, **values: Any) -> str:
    """Fill in one of the files in templates/."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pstrain"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)
