"""Render the HTML pages that commands write.

All values are escaped, so text from the user is never interpreted as HTML.
"""

from typing import Any


def render(template: str, **values: Any) -> str:
    """Return the HTML of the file `template` in pstrain/templates/, filled in with `values`."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pstrain"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)
