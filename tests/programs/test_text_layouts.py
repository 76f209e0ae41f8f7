"""Our text files beside Debian's, line by line, since other tools read them by position."""

import re
import subprocess

import pytest
import stock_counts
from stock_models import corpus_flags
from support import model_flags, ours

from pstrain.formats.model import topology


@pytest.fixture
def both(stock, tmp_path):
    def texts(program, output, file="", /, **flags):
        """Return the lines that our program and Debian's write under the flag `output`."""
        for name, run in ("ours", ours), ("stock", stock):
            if file:
                (tmp_path / name).mkdir()
            run(program, **flags, **{output: tmp_path / name})
        return [(tmp_path / name / file).read_text().split("\n") for name in ("ours", "stock")]

    return texts


def forms(lines):
    """Return the distinct lines, with their names and numbers masked, but not their spaces."""
    text = re.sub(r"-?\d+(?=\.)", "0", "\n".join(lines))
    text = re.sub(r"(?m)\(\(.*|(?<=  )[A-Z][A-Z ]*[A-Z]$|(?<=  )[A-Z]$", "?", text)
    return set(re.sub(r"(?<![.\d])\d+", "0", re.sub(r"\d", "0", text)).split("\n"))


@pytest.mark.parametrize("output", ["ocimdef", "oalltphnmdef", "ountiedmdef", "ocountfn"])
def test_mk_mdef_gen(both, stock_an4, output):
    flags = {k: v for k, v in corpus_flags(stock_an4).items() if k in ("dictfn", "fdictfn")}
    flags |= (
        {"lsnfn": stock_an4 / "train.transcription"}
        if output[1] == "u" or "count" in output
        else {}
    )
    extra = {"ountiedmdef": "/dev/null"} if output == "ocountfn" else {}
    first, second = both("mk_mdef_gen", output, phnlstfn=stock_an4 / "an4.phone", **flags, **extra)
    assert first[1:] == second[1:] and first[0][:4] == second[0][:4]


def test_long_names_shift_their_own_rows_alone(both, tmp_path):
    (tmp_path / "phones").write_text("SIL\n+LAUGHTER+\nAAAAAA\nB\n")
    (tmp_path / "words").write_text("A AAAAAA B AAAAAA\nB B\n")
    flags = {"phnlstfn": tmp_path / "phones", "dictfn": tmp_path / "words"}
    first, second = both("mk_mdef_gen", "oalltphnmdef", **flags)
    assert first[1:] == second[1:]


def test_tiestate(both, stock_an4):
    inputs = {"treedir": stock_an4 / "pruned", "psetfn": stock_an4 / "questions"}
    first, second = both(
        "tiestate", "omoddeffn", imoddeffn=stock_an4 / "alltriphones.mdef", **inputs
    )
    assert first == second


def test_prunetree(both, stock_an4):
    inputs = {"itreedir": stock_an4 / "trees", "psetfn": stock_an4 / "questions", "nseno": 150}
    inputs["moddeffn"] = stock_an4 / "alltriphones.mdef"
    first, second = both("prunetree", "otreedir", "T-0.dtree", **inputs)
    assert first == second and len(first) > 3


def test_questions_and_trees(both, stock_an4):
    def model(name):
        return model_flags(stock_an4 / name) | {
            "moddeffn": stock_an4 / name / "mdef",
            "tmatfn": None,
        }

    first, second = both("make_quests", "questfn", **model("ci"), type=".cont.")
    assert first[:5] == second[:5] and forms(first) == forms(second)
    flags = {"psetfn": stock_an4 / "questions", "ts2cbfn": ".cont.", "stwt": "1,0.05,0"}
    first, second = both("bldtree", "treefn", **model("untied"), **flags, phone="T", state=0)
    assert forms(first) == forms(second)


def test_mllr_solve(both, stock, stock_an4, once):
    flags = {k: v for k, v in model_flags(stock_an4 / "tied4").items() if k in ("meanfn", "varfn")}
    counts = stock_counts.gather(stock, stock_an4, once, "tied4", two_pass=False)
    first, second = both("mllr_solve", "outmllrfn", **flags, accumdir=counts)
    assert len(first) == len(second) and forms(first) == forms(second)


def test_the_phone_segments_of_bw(both, stock_an4, tmp_path):
    name = (stock_an4 / "train.fileids").read_text().split()[0].rpartition("/")[2]
    flags = {"hmmdir": stock_an4 / "tied", "ts2cbfn": ".cont.", "accumdir": tmp_path, "runlen": 1}
    first, second = both(
        "bw", "outphsegdir", f"{name}.phseg", **flags, **corpus_flags(stock_an4), nskip=0
    )
    assert first[0] == second[0] and len(first) == len(second)
    assert [(x[:13], x[23:25]) for x in first] == [(x[:13], x[23:25]) for x in second]


@pytest.mark.parametrize("skips", ["no", "yes"])
def test_the_topology(stock, skips, tmp_path):
    (tmp_path / "cfg").write_text("$CFG_DONE = 1;\n")
    script = stock.path("maketopology.pl")
    subprocess.run(["perl", script, "-cfg", "./cfg", "out", "5", skips], cwd=tmp_path, check=True)
    texts = topology.left_to_right(5, skips == "yes"), (tmp_path / "out").read_text()
    assert re.sub("#.*", "#", texts[0]) == re.sub("#.*", "#", texts[1])
