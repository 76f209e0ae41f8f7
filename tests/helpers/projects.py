"""Small projects cut from the demo corpus, and the pstrain command run on them."""

import contextlib
import io
import json
import re
import shutil
from pathlib import Path

from support import Outcome

from pstrain.commands.main import main

N_UTTERANCE = 60
SMALL = """\
training:
  senones: 110
  densities: 2
  lda_dimension: 0
  speeds: 1
  copies: 0
  ci: {n_iterations: 8}
  untied: {n_iterations: 2}
  tied: {n_iterations: 2}
"""
HAVE_VERBOSE = {"train", "features", "build", "test", "package", "report", "demo"}


def attempt(*words):
    """Run pstrain, with --verbose if the command has it, so that `work_done` sees every step."""
    command = next((word for word in words if word not in ("--json", "--dry-run")), None)
    if command in HAVE_VERBOSE:
        words = (*words, "--verbose")
    return as_typed(*words)


def as_typed(*words):
    """Run pstrain with exactly these arguments."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(word) for word in words])
    return Outcome(status, out.getvalue(), err.getvalue())


def succeed(*words):
    outcome = attempt(*words)
    assert outcome.status == 0, outcome.out + outcome.err
    return outcome


def refusal(*words):
    outcome = attempt(*words)
    assert outcome.status == 1, outcome.out
    return outcome.out + outcome.err


def work_done(outcome):
    """The stage and the title of each step that a run carried out."""
    done, stage = [], None
    for line in outcome.err.splitlines():
        if re.fullmatch(r"[\w-]+", line):
            stage = line
        elif step := re.fullmatch(r"  (\S.*): [\d.]+ s", line):
            done.append((stage, step[1]))
    return done


def trained_stages(outcome):
    done = [stage for stage, title in work_done(outcome) if title.startswith("train ")]
    return list(dict.fromkeys(done))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


class Source:
    """A corpus as a user has it: wav/SPEAKER/ID.wav, text.txt of `id words`, and words.dict."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.audio, self.text = self.folder / "wav", self.folder / "text.txt"
        self.dictionary = self.folder / "words.dict"
        self.options = (
            *("--audio", self.audio, "--transcription", self.text),
            *("--dictionary", self.dictionary),
        )

    @classmethod
    def cut(cls, demo, folder, n_utterance=N_UTTERANCE):
        source, lines = cls(folder), []
        names = (demo / "etc/demo_train.fileids").read_text().split()[:n_utterance]
        texts = (demo / "etc/demo_train.transcription").read_text().splitlines()
        for name, text in zip(names, texts, strict=False):
            (source.audio / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(demo / f"wav/{name}.wav", source.audio / f"{name}.wav")
            lines.append(f"{Path(name).name} {' '.join(text.split()[1:-2])}\n")
        source.text.write_text("".join(lines))
        shutil.copyfile(demo / "etc/demo.dic", source.dictionary)
        return source

    def utterances(self):
        """The id, the recording and the text of each."""
        pairs = (line.split(None, 1) for line in self.text.read_text().splitlines())
        return [(id, self.audio / id.split("_")[0] / f"{id}.wav", text) for id, text in pairs]


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.lists = self / "experiments/default/etc"

    def __truediv__(self, name):
        return self.folder / name

    @classmethod
    def create(cls, folder, *options):
        succeed("setup", folder, *options)
        return cls(folder).set(SMALL)

    def set(self, text):
        with (self / "etc/config.yaml").open("a") as config:
            config.write(f"{text}\n")
        return self

    def run(self, *words):
        return succeed(*words, "-C", self.folder)

    def refusal(self, *words):
        return refusal(*words, "-C", self.folder)

    def data(self, *words):
        return json.loads(self.run("--json", *words).out)

    def ids(self, part):
        return (self.lists / f"{part}.fileids").read_text().split()

    def model(self, target, config="default"):
        kind = "cd" if target.startswith(("cd", "tuned")) else "ci"
        leaf = "flat" if target == "flat" else "hmm"
        return self / f"experiments/default/models/{kind}/{target}-{config}/model/{leaf}"

    def passes(self, config="default"):
        lines = (self / f"experiments/default/logs/{config}/events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == "pass"]

    def snapshot(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        # A lock holds no data, and most releases of filelock touch it whenever it is taken.
        files = (path for path in files if path.name != ".lock")
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_ino) for path in files}
