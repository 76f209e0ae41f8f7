"""Scratch copies of a project, and the two recipes that train them from the same settings."""

import functools
import itertools
import json
import os
import re
import shlex
import shutil
import sys
import wave
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from benchmarks.inputs import ENGLISH
from benchmarks.timing import OURS, Cost, median, stock, timed
from pstrain.formats.model import mdef, parameters

FRONT_END = shlex.split(
    "-lowerf 130 -upperf 6800 -nfilt 25 -transform dct -lifter 22 -remove_silence no"
)
# The flags of bw for PocketSphinx's English model.
PTM_FLAGS = shlex.split(
    "-ts2cbfn .ptm. -svspec 0-12/13-25/26-38 -cmn batch -cepdir feat -accumdir . -timing no"
)
PERL_STAGES = {
    "000.comp_feat": "slave_feat",
    "00.verify": "verify_all",
    "05.vector_quantize": "slave.VQ",
    "20.ci_hmm": "slave_convg",
    "30.cd_hmm_untied": "slave_convg",
    "40.buildtrees": "slave.treebuilder",
    "45.prunetree": "slave.state-tying",
    "50.cd_hmm_tied": "slave_convg",
    "90.deleted_interpolation": "deleted_interpolation",
}


def convert_english(folder: Path) -> None:
    """Write the English model's mdef and weights in the forms that SphinxTrain can read."""
    mdef.write(folder / "mdef", mdef.read(ENGLISH / "en-us/mdef"))
    parameters.write_mixw(folder / "weights", parameters.read_mixw(ENGLISH / "en-us/sendump"))


class Corpus:
    def __init__(self, source: Path, scratch: Path, repeats: int, perl_repeats: int | None) -> None:
        lists = sorted(source.glob("etc/*_train.fileids"))
        if len(lists) != 1:
            sys.exit(f"{source} must hold one etc/NAME_train.fileids")
        self.source, self.scratch = source.resolve(), scratch
        self.name = lists[0].name.removesuffix("_train.fileids")
        self.repeats, self.perl_repeats = repeats, perl_repeats or repeats
        self.ids = lists[0].read_text().split()
        self.texts = lists[0].with_suffix(".transcription").read_text().splitlines()
        self.profiles: dict[str, Counter[str]] = {}
        self._numbers = itertools.count()

    @functools.cached_property
    def seconds(self) -> list[float]:
        lengths = []
        for name in self.ids:
            with wave.open(str(self.source / f"wav/{name}.wav")) as sound:
                lengths.append(sound.getnframes() / sound.getframerate())
        return lengths

    def count_for(self, hours: float) -> int:
        return round(len(self.ids) * hours * 3600 / sum(self.seconds))

    def project(self, programs: Path, n_utterance: int | None = None, **settings: object) -> Path:
        """Lay out a project with Debian's template; more utterances than exist are repeats."""
        folder = self.scratch / f"project{next(self._numbers)}"
        shutil.copytree(self.source / "etc", folder / "etc")
        (folder / "wav").symlink_to(self.source / "wav")
        if n_utterance:
            (folder / "wav").unlink()
            self._repeat_audio(folder, n_utterance)
        for test_list in folder.glob("etc/*_test.fileids"):  # SphinxTrain would convert their audio
            test_list.write_text("")
        config = stock("etc/sphinx_train.cfg").read_text()
        places = {"DB_NAME": self.name, "BASE_DIR": folder, "SPHINXTRAIN_BIN_DIR": programs}
        for name, value in (places | {"SPHINXTRAIN_DIR": stock("scripts").parent}).items():
            config = config.replace(f"___{name}___", str(value))
        for name, value in settings.items():
            config = re.sub(rf"(?m)^\s*\$CFG_{name} *=.*?;", f"$CFG_{name} = '{value}';", config)
        (folder / "etc/sphinx_train.cfg").write_text(config)
        shutil.copyfile(stock("etc/feat.params"), folder / "etc/feat.params")
        return folder

    def _repeat_audio(self, folder: Path, n_utterance: int) -> None:
        copies = [f"copy{n}" for n in range(-(-n_utterance // len(self.ids)))]
        (folder / "wav").mkdir()
        for copy in copies:
            (folder / "wav" / copy).symlink_to(self.source / "wav")
        ids = [f"{copy}/{name}" for copy in copies for name in self.ids]
        self.write_lists(folder / f"etc/{self.name}_train", ids[:n_utterance])

    def write_lists(self, stem: Path, ids: list[str]) -> None:
        """`ids` go round the corpus in its order."""
        texts = itertools.islice(itertools.cycle(self.texts), len(ids))
        Path(f"{stem}.fileids").write_text("".join(f"{name}\n" for name in ids))
        Path(f"{stem}.transcription").write_text("".join(f"{text}\n" for text in texts))

    def perl_recipe(self, programs: Path, **settings: object) -> dict[str, Cost]:
        """Return each stage's median cost."""
        env = {"PATH": f"{programs}{os.pathsep}{os.defpath}", "PERL5LIB": "."}
        runs = []
        for _ in range(self.perl_repeats):
            folder = self.project(programs, **settings)
            scripts = (
                stock("scripts") / stage / f"{name}.pl" for stage, name in PERL_STAGES.items()
            )
            runs.append([timed(["perl", script], folder, env) for script in scripts])
            if not list(folder.glob("model_parameters/*.cd_*_200/means")):
                sys.exit(f"the Perl recipe left no model in {folder}")
        return dict(zip(PERL_STAGES, map(median, zip(*runs, strict=True)), strict=True))

    @functools.cached_property
    def stock_stages(self) -> dict[str, Cost]:
        return self.perl_recipe(stock("bw").parent)

    def train(
        self, folder: Path, title: str | None = None, env: Mapping[str, str] | None = None
    ) -> Cost:
        """Run our recipe without decoding; with a title, note where its time goes."""
        cost = timed([OURS / "sphinxtrain", "run", "--until", "90"], folder, env)
        if title:
            events = map(json.loads, (folder / "logdir/events.jsonl").read_text().splitlines())
            self.profiles[title] = stages = Counter[str]()
            for event in events:
                stages[event["stage"]] += event["seconds"] * (event["event"] == "step")
            stages["start-up and records"] = cost.wall - stages.total()
        return cost

    @functools.cached_property
    def trained(self) -> Path:
        folder = self.project(OURS)
        self.train(folder)
        return folder

    def bw_flags(self, model: str, lists: Path) -> list[str]:
        """The recipe's flags, for a model of `trained` and the lists with this stem."""
        flags = (
            f"-hmmdir model_parameters/{self.name}.{model} -dictfn etc/{self.name}.dic "
            "-ts2cbfn .cont. -cepdir feat -cmn batch -topn 8 -abeam 1e-90 -bbeam 1e-10 "
            "-varfloor 1e-4 -tpfloor 1e-5 -2passvar yes -timing no -accumdir ."
        )
        return [*flags.split(), "-ctlfn", f"{lists}.fileids", "-lsnfn", f"{lists}.transcription"]
