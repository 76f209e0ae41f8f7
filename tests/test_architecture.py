"""Imports run one way, and starting a program stays cheap."""

import ast
import subprocess
import sys
from pathlib import Path

import pstrain

PACKAGE = Path(pstrain.__file__).parent
LAYERS = [
    {"arrays", "errors", "limits", "memo", "kernels", "__version__", "etc", "drafts", "changes"},
    {"files", "ownership", "locks", "parallel"},
    {"formats", "cli", "cluster"},
    {"corpus", "text", "frontend", "hmm", "trees"},
    {
        "model",
        "alignment",
        "pronunciation",
        "decoding",
        "adaptation",
        "programs",
        "runner",
        "steps",
    },
    {"project", "classic"},
    {"commands", "__init__"},
]
LAYER_OF = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_a_higher_layer():
    upward = [
        (str(path.relative_to(PACKAGE)), name)
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name.startswith("pstrain.")
        and LAYER_OF[name.split(".")[1]] > LAYER_OF[Path(path.relative_to(PACKAGE).parts[0]).stem]
    ]
    assert upward == []


def test_programs_start_without_the_heavy_libraries():
    names = [path.stem for path in (PACKAGE / "programs").glob("[a-z]*.py")]
    script = "".join(f"import pstrain.programs.{name}\n" for name in names)
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{script}import sys; print(*sys.modules)"], text=True
    )
    heavy = {"scipy", "pocketsphinx", "soundfile", "matplotlib", "dask", "yaml", "jinja2"}
    assert "numpy" in listing.split()
    assert not heavy & set(listing.split())
