"""Options and fixtures: SphinxTrain's programs, real corpora, and models trained on them."""

import os
import shutil
from collections import Counter
from pathlib import Path

import classic_projects
import hypothesis
import pytest
import soundfile
from filelock import FileLock
from support import FEATURES_OF_PATH, VECTOR_PATHS, Stock, unavailable

import pstrain
from pstrain.kernels.search import vector_path_name

# Property tests try the same examples in every run, however slow the machine is.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--neural", action="store_true", help="also test the extra neural")
    parser.addoption("--slow", action="store_true", help="also run the longest trainings")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("slow"):
        config.hook.pytest_deselected(items=[x for x in items if x.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_ignore_collect(collection_path, config):
    is_neural = collection_path == Path(__file__).parent / "jobs/neural"
    return (is_neural and not config.getoption("neural")) or None


@pytest.hookimpl(wrapper=True)
def pytest_report_to_serializable():
    """Output and failures may quote bytes that are not UTF-8, which xdist cannot send."""
    return _escaped((yield))


def _escaped(value):
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    return type(value)(map(_escaped, value)) if type(value) in (list, tuple) else value


def pytest_report_header():
    if missing := [path for path in FEATURES_OF_PATH if path not in VECTOR_PATHS]:
        return f"vector paths not tested, since this processor lacks them: {', '.join(missing)}"


def pytest_terminal_summary(terminalreporter):
    """Say what was not tested, with one line for each reason to skip."""
    # A quiet run, such as that of bin/test, has no header.
    if not terminalreporter.showheader and (note := pytest_report_header()):
        terminalreporter.write_line(note)
    reasons = Counter()
    for report in terminalreporter.stats.get("skipped", []):
        _path, _line, reason = report.longrepr
        reasons[reason.removeprefix("Skipped: ")] += 1
    for reason, n_test in reasons.most_common():
        terminalreporter.write_line(f"{n_test} skipped: {reason}")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(once):
    """Keep the tests out of the user's cache, and let them share one of their own."""
    with pytest.MonkeyPatch.context() as patch:
        cache = str(once("cache", lambda folder: None))
        patch.setenv("XDG_CACHE_HOME", cache)
        patch.setitem(classic_projects.SCRIPTS_ONLY, "XDG_CACHE_HOME", cache)
        yield


@pytest.fixture(params=VECTOR_PATHS)
def vector_path(request, monkeypatch):
    """Run a test on each vector path that the processor has."""
    monkeypatch.setenv("PSTRAIN_VECTOR", request.param)
    assert vector_path_name() == request.param


@pytest.fixture(scope="session")
def stock():
    """Debian's programs: `stock("bw", topn=4)`."""
    return Stock.find()


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("PSTRAIN_CORPORA")
    if not folder or not Path(folder).is_dir():
        unavailable("PSTRAIN_CORPORA does not name a folder of real corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, make)` returns a folder that `make(folder)` filled, once for all workers."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if os.environ.get("PYTEST_XDIST_WORKER") else root

    def shared_folder(name, make):
        folder, done = root / f"once-{name}", root / f"once-{name}.done"
        with FileLock(root / f"once-{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return shared_folder


@pytest.fixture(scope="session")
def demo_corpus(once):
    """The demo corpus, with etc/ and wav/. Tests must not write in it."""
    return classic_projects.demo_corpus(once)


@pytest.fixture
def small_project(demo_corpus, tmp_path):
    """A classic project on part of the demo corpus, set up and not yet run."""
    return classic_projects.Project.create(tmp_path / "project", demo_corpus)


@pytest.fixture(scope="session")
def an4(corpora, once):
    """AN4 as a classic project with etc/ and wav/. Tests must not write in it."""

    def unpack(folder):
        (folder / "etc").mkdir()
        for text in (corpora / "an4/etc").iterdir():
            shutil.copyfile(text, folder / "etc" / text.name)
        for flac in (corpora / "an4/flac").rglob("*.flac"):
            wav = folder / "wav" / flac.relative_to(corpora / "an4/flac").with_suffix(".wav")
            wav.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(wav, *soundfile.read(flac, dtype="int16"), subtype="PCM_16")

    return once("an4", unpack)


@pytest.fixture(scope="session")
def stock_an4(stock, an4, once):
    """Small models that Debian's programs trained on part of AN4; see stock_models.py."""
    import stock_models

    return once("stock-an4", lambda folder: stock_models.train(stock, an4, folder))


@pytest.fixture(scope="session")
def demo_project(once):
    """The folder that pstrain demo leaves, in place of which a page's examples may link to it."""
    return once("demo-project", pstrain.demo)
