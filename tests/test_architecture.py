"""Imports run one way, names are unique, and starting a program stays cheap."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pstrain

PACKAGE = Path(pstrain.__file__).parent
LAYERS = [
    {"arrays", "errors", "limits", "changes", "drafts", "memo", "kernels", "etc"},
    {"files", "ownership", "locks", "parallel", "calls", "pages", "progress_bar", "extras"},
    {"formats", "cli", "cluster"},
    {"text"},
    {"corpus"},
    {"frontend"},
    {"hmm", "trees", "neural"},
    {"model"},
    {"decoding"},
    {"alignment"},
    {"adaptation"},
    {"pronunciation", "transcription"},
    {"programs"},
    {"runner"},
    {"steps"},
    {"project", "classic"},
    {"commands"},
]
LAYER_OF = {name: height for height, names in enumerate(LAYERS) for name in names}
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text()
    )
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"  # it only names the public API
}


def imports(module):
    """Our modules that one imports, wherever in it and for whatever purpose."""
    names = []
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            names += (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
    ours = [name.removeprefix("pstrain.") for name in names if name.startswith("pstrain.")]
    return {name if name in TREES else name.rpartition(".")[0] for name in ours} - {"", module}


def package_of(module):
    return module.partition(".")[0]


def test_no_module_imports_from_a_higher_layer_or_from_the_other_driver():
    pairs = {(a, b) for a in TREES for b in imports(a)}
    assert ("steps.training", "runner") in pairs
    upward = [(a, b) for a, b in pairs if LAYER_OF[package_of(b)] > LAYER_OF[package_of(a)]]
    across = [(a, b) for a, b in pairs if {package_of(a), package_of(b)} == {"project", "classic"}]
    assert upward == across == []


def test_no_files_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: imports(module) for module in TREES}).static_order()
    assert set(order) >= TREES.keys()


def test_no_two_public_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert names["AcousticModel"] == 1
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_no_module_hides_a_public_function():
    assert not TREES.keys() & set(pstrain.__all__)


def test_programs_start_without_the_heavy_libraries():
    names = [path.stem for path in (PACKAGE / "programs").glob("[a-z]*.py")]
    script = "".join(f"import pstrain.programs.{name}\n" for name in names)
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{script}import sys; print(*sys.modules)"], text=True
    )
    heavy = {"scipy", "pocketsphinx", "soundfile", "matplotlib", "dask", "yaml", "jinja2"}
    assert "numpy" in listing.split()
    assert not (heavy | {"pydantic", "av", "loky", "filelock"}) & set(listing.split())
