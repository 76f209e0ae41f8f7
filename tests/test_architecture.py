"""Imports run one way, names are unique, and starting a program stays cheap."""

import ast
import graphlib
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import pstrain
from pstrain.formats.model import counts, mdef, parameters

PACKAGE = Path(pstrain.__file__).parent
LAYERS = [
    {"arrays", "errors", "limits", "kernels", "etc"},
    {"storage", "reporting", "parallel", "calls", "extras"},
    {"formats", "cli", "cluster"},
    {"text"},
    {"corpus"},
    {"frontend"},
    {"hmm"},
    {"gmm", "trees", "neural"},
    {"timings"},
    {"model", "model_folder"},
    {"decoding"},
    {"alignment"},
    {"screening"},
    {"adaptation"},
    {"pronunciation", "transcription"},
    {"programs"},
    {"runner"},
    {"steps"},
    {"project", "classic"},
    {"jobs"},
    {"commands"},
]
# AcousticModel.align is a convenience for Python callers, so it may import the aligner.
EXCEPTION = ("model", "alignment")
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
    upward = [(a, b) for a, b in upward if (package_of(a), package_of(b)) != EXCEPTION]
    across = [(a, b) for a, b in pairs if {package_of(a), package_of(b)} == {"project", "classic"}]
    assert upward == across == []


def test_no_files_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: imports(module) for module in TREES}).static_order()
    assert set(order) >= TREES.keys()


def test_no_folder_is_crowded():
    sizes = Counter(path.parent for path in PACKAGE.rglob("*.py") if path.stem != "__init__")
    assert len(list(PACKAGE.glob("*.py"))) <= 9
    assert [folder.name for folder, size in sizes.items() if size > 20] == ["programs"]


def test_each_job_has_a_module_with_its_name_in_jobs_and_in_commands():
    jobs = {name: getattr(pstrain, name).__module__ for name in pstrain.__all__ if name.islower()}
    assert jobs["align"] == "pstrain.jobs.align"
    for name, module in jobs.items():
        assert module in (f"pstrain.jobs.{name}", "pstrain.jobs.train")
        assert module.replace("pstrain.jobs", "commands") in TREES


def test_the_folders_of_the_tests_mirror_those_of_the_package():
    tests = Path(__file__).parent
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    # The tests in jobs/neural need the extra neural.
    assert [str(folder) for folder in folders if not (PACKAGE / folder).is_dir()] == ["jobs/neural"]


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


def imported_by(*words, cwd=None):
    """The output of a console script, and the modules that it loads."""
    command = [sys.executable, "-X", "importtime", Path(sysconfig.get_path("scripts"), words[0])]
    done = subprocess.run([*command, *words[1:]], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr[-500:]
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("bw --version", "bw (pstrain) "),
        ("bw --help", "-abeam"),
        ("norm -help yes", "-accumdir"),
        ("pstrain --version", "pstrain "),
        ("pstrain -h", "train-embedder"),
        ("pstrain train --help", "--dictionary"),
        ("sphinxtrain --help", "--until"),
    ],
)
def test_help_and_versions_load_no_program(line, expected):
    out, modules = imported_by(*line.split())
    assert expected in out and "pstrain.commands.launch" in modules
    assert not {"numpy", "logging", "argparse"} & modules


def test_programs_that_make_model_definitions_and_trees_do_without_numpy(tmp_path):
    (tmp_path / "trees").mkdir()
    texts = {"phones": "A\nSIL", "dict": "AA A A", "text": "AA AA (u)", "questions": "Q A"}
    texts["trees/A-0.dtree"] = "n_node 3\n0 1 2 1 2 ((Q -1))\n1 - - 1 1\n2 - - 1 1"
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    for line in (
        "mk_mdef_gen -phnlstfn phones -dictfn dict -lsnfn text -n_state_pm 1 -ountiedmdef seen",
        "prunetree -moddeffn seen -psetfn questions -itreedir trees -otreedir pruned -nseno 2",
        "tiestate -imoddeffn seen -psetfn questions -treedir pruned -omoddeffn tied",
    ):
        assert "numpy" not in imported_by(*line.split(), cwd=tmp_path)[1]
    assert "4 n_tied_state" in (tmp_path / "tied").read_text()
    values = np.arange(1.0, 1 + mdef.read(tmp_path / "seen").n_senone).reshape(-1, 1, 1)
    parameters.write_mixw(tmp_path / "counts", values)
    parameters.write_gaussians(tmp_path / "values", [values])
    line = (
        "bldtree -moddeffn seen -ts2cbfn .cont. -mixwfn counts -meanfn values -varfn values "
        "-psetfn questions -stwt 1 -phone A -state 0 -treefn grown"
    )
    assert "numpy" not in imported_by(*line.split(), cwd=tmp_path)[1]
    assert "((" in (tmp_path / "grown").read_text()


def test_norm_does_without_numpy(tmp_path):
    two, four = np.full((1, 1, 1), 2.0), np.full((1, 1, 1), 4.0)
    gauden = counts.GaussianCounts(two, [four], [5 * two], False, (1,))
    counts.write(tmp_path, counts.Counts(two, np.ones((1, 1, 2)), gauden))
    line = "norm -accumdir .,. -meanfn means -varfn variances -mixwfn weights -tmatfn arcs"
    assert "numpy" not in imported_by(*line.split(), cwd=tmp_path)[1]
    assert parameters.read_gaussians(tmp_path / "variances")[0].item() == 1
