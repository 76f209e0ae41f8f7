"""Small classic projects cut from the demo corpus, and `sphinxtrain` run on them."""

import contextlib
import io
import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from support import Outcome

from pstrain.commands import sphinxtrain
from pstrain.corpus import demo

N_TRAIN, N_TEST = 80, 12
SMALL = {"CFG_N_TIED_STATES": 120, "CFG_FINAL_NUM_DENSITIES": 2, "CFG_MAX_ITERATIONS": 4}
COMMAND = [sys.executable, "-c", "from pstrain.commands.sphinxtrain import main; exit(main())"]
SCRIPTS_ONLY = {**os.environ, "PATH": f"{sysconfig.get_path('scripts')}:{os.defpath}"}


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.config = self / "etc/sphinx_train.cfg"
        self.model = self / "model_parameters/demo.cd_cont_120"

    def __truediv__(self, name):
        return self.folder / name

    @classmethod
    def create(cls, folder, corpus, n_train=N_TRAIN, n_test=N_TEST):
        """The audio is linked, so a test that changes some must call `own_audio` first."""
        project = cls(folder)
        shutil.copytree(corpus / "etc", project / "etc")
        (project / "wav").symlink_to(corpus / "wav")
        for part, length in ("train", n_train), ("test", n_test):
            for kind in "fileids", "transcription":
                name = f"etc/demo_{part}.{kind}"
                project.write_lines(name, project.lines(name)[:length])
        project.succeed("-t", "demo", "setup")
        return project.set(**SMALL)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder)

    def own_audio(self):
        source = (self / "wav").resolve()
        (self / "wav").unlink()
        for name in self.lines("etc/demo_train.fileids") + self.lines("etc/demo_test.fileids"):
            (self / "wav" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / f"{name}.wav", self / f"wav/{name}.wav")

    def first_recording(self, part="train"):
        return self / f"wav/{self.lines(f'etc/demo_{part}.fileids')[0]}.wav"

    def set(self, **settings):
        """Change every assignment of each variable, or add one."""
        text = self.config.read_text()
        for name, value in settings.items():
            line = f"${name} = '{value}';"
            text, n_changed = re.subn(rf"(?m)^ *\${name} *=.*?;", line, text)
            if not n_changed:
                text = text.replace("$CFG_DONE", f"{line}\n$CFG_DONE")
        self.config.write_text(text)
        return self

    def lines(self, name):
        return (self / name).read_text().splitlines()

    def write_lines(self, name, lines):
        (self / name).write_text("".join(f"{line}\n" for line in lines))

    def edit(self, name, old, new, count=1):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, count))

    def attempt(self, *words):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            status = sphinxtrain.main(words)
        return Outcome(status, out.getvalue(), err.getvalue())

    def succeed(self, *words):
        outcome = self.attempt(*words)
        assert outcome.status == 0, outcome.err
        return outcome

    def run(self, *words):
        return self.succeed("run", *words)

    def train(self, *words):
        return self.run("--until", "90", *words)

    def refusal(self, *words):
        outcome = self.attempt(*(words or ["run"]))
        assert outcome.status != 0, outcome.out
        return outcome.err

    def events(self, kind):
        events = map(json.loads, self.lines("logdir/events.jsonl"))
        return [event for event in events if event["event"] == kind]

    def models(self):
        return contents(self / "model_parameters")

    def feat_params(self, model=None):
        lines = ((model or self.model) / "feat.params").read_text().splitlines()
        return dict(line.split() for line in lines)


def contents(folder):
    found = {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    assert found
    return found


def work_done(outcome):
    """The titles of the steps that a run carried out."""
    return re.findall(r"(?m)^  (\S.*): [\d.]+ s$", outcome.out)


def error_rate(outcome, name="Word error rate"):
    return float(re.search(rf"(?m)^{name}: ([\d.]+)%", outcome.out)[1])


def demo_corpus(once):
    return once("demo-corpus", demo.unpack)


def trained_project(once):
    """The small project after a whole run. Tests must copy it before they change it."""
    corpus = demo_corpus(once)
    return Project(once("demo-trained", lambda f: Project.create(f / "p", corpus).run()) / "p")
