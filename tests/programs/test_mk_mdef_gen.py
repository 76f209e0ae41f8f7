import pytest
from support import ours, refusal
from tree_models import fields

from pstrain.formats.model import mdef

TEXTS = {
    "phnlstfn": "b\nA\nSIL\n+nsn+\nB\nC\n",
    "dictfn": "A A\nA(2) B\nAB A B\nCAB C A B\nCAB(2) C A B b\nODD A +nsn+ C\nUM +nsn+ C b\n",
    "fdictfn": "<s> SIL\n</s> SIL\n<sil> SIL\n++N++ +nsn+\n",
    "lsnfn": "<s> A CAB ++N++ AB A(2) </s> (one)\nAB NEW CAB(2) A A ODD AB (two)\n",
}


def inputs(folder, **texts):
    for name, text in (TEXTS | texts).items():
        (folder / name).write_text(text)
    return {name: folder / name for name in TEXTS | texts}


def assert_as_stock(stock, folder, flags, output):
    stock("mk_mdef_gen", **flags, **{output: folder / "stock"})
    ours("mk_mdef_gen", **flags, **{output: folder / "ours"})
    assert fields(folder / "ours") == fields(folder / "stock")


@pytest.mark.parametrize("output", ["ocimdef", "oalltphnmdef", "ountiedmdef", "ocountfn"])
@pytest.mark.parametrize("settings", [{}, {"ignorewpos": True, "n_state_pm": 5}])
def test_fillers_variants_and_unknown_words_are_as_in_stock(stock, tmp_path, output, settings):
    assert_as_stock(stock, tmp_path, inputs(tmp_path) | settings, output)


@pytest.mark.parametrize(
    ("output", "settings"),
    [
        ("oalltphnmdef", {}),
        ("ocountfn", {}),
        ("ountiedmdef", {}),
        ("ountiedmdef", {"minocc": 0}),
        ("ountiedmdef", {"minocc": 3}),
        ("ountiedmdef", {"maxtriphones": 300}),
    ],
)
def test_a_real_corpus_gives_stocks_files(stock, an4, tmp_path, output, settings):
    names = ".phone", ".dic", ".filler", "_train.transcription"
    flags = {flag: an4 / f"etc/an4{name}" for flag, name in zip(TEXTS, names, strict=True)}
    assert_as_stock(stock, tmp_path, flags | settings, output)


def test_triphones_from_a_list_or_a_model_are_as_in_stock(stock, tmp_path):
    flags = inputs(tmp_path, triphnlstfn="A - - -\nB\nB A A e\nA B B\nA SIL B b\n")
    assert_as_stock(stock, tmp_path, {"triphnlstfn": flags.pop("triphnlstfn")}, "oalltphnmdef")
    ours("mk_mdef_gen", **flags, ountiedmdef=tmp_path / "cd", ocimdef=tmp_path / "ci")
    assert_as_stock(stock, tmp_path, {"inCDmdef": tmp_path / "cd", "n_state_pm": 2}, "oalltphnmdef")
    flags |= {"phnlstfn": None, "inCImdef": tmp_path / "ci"}
    assert_as_stock(stock, tmp_path, flags, "ountiedmdef")


def test_all_outputs_can_be_made_in_one_run(tmp_path):
    flags, names = inputs(tmp_path), ("ocimdef", "oalltphnmdef", "ountiedmdef", "ocountfn")
    ours("mk_mdef_gen", **flags, **{name: tmp_path / name for name in names})
    for name in names:
        ours("mk_mdef_gen", **flags, **{name: tmp_path / "alone"})
        assert (tmp_path / "alone").read_bytes() == (tmp_path / name).read_bytes()
    ours("mk_mdef_gen", **flags, inCDmdef=tmp_path / names[1], ountiedmdef=tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "ountiedmdef").read_bytes()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "A SIL C s, C A A b, A C B i, B A SIL e"),
        ({"decodercontexts": True}, "A SIL SIL s, C A A b, A C B i, B A SIL e"),
        ({"optsil": True}, "A SIL C s, A SIL SIL s, C A A b, C SIL A b, A C B i, B A SIL e"),
        (
            {"multipron": True},
            "A SIL C s, B SIL C s, C A A b, C B A b, A C B i, B A SIL e, B A b i, b B SIL e",
        ),
    ],
)
def test_each_reading_is_counted_once_for_each_place(tmp_path, settings, expected):
    flags = inputs(tmp_path, lsnfn="<s> A CAB </s> (one)\na, Cab . (two)\n")
    ours("mk_mdef_gen", **flags, **settings, ocountfn=tmp_path / "n", ountiedmdef=tmp_path / "mdef")
    counts = {" ".join(row[:4]): row[4] for row in fields(tmp_path / "n")[1:] if row[1] != "-"}
    assert counts == dict.fromkeys(expected.split(", "), "2")
    model = mdef.read(tmp_path / "mdef")
    assert [model.row_name(row) for row in range(model.n_phone, len(model.tmat))] == list(counts)


def test_only_sil_and_names_with_a_plus_are_fillers(tmp_path):
    ours("mk_mdef_gen", **inputs(tmp_path, phnlstfn="SILK\n+nsn+\n"), ocimdef=tmp_path / "ci")
    model = mdef.read(tmp_path / "ci")
    assert model.phones == ("+nsn+", "SIL", "SILK")
    assert model.is_filler.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("texts", "changes", "message"),
    [
        ({"phnlstfn": "A\nsil\n"}, {}, "must be called SIL"),
        ({"dictfn": "A A1\n"}, {}, "remove the stress digit"),
        ({"triphnlstfn": "A\nA A Z b\n"}, {}, "line 2: Z is not"),
        ({}, {"lsnfn": None}, "-lsnfn must be given"),
        ({}, {"phnlstfn": None}, "give -phnlstfn"),
        ({}, {"ocimdef": None, "ountiedmdef": None}, "give -ocimdef"),
    ],
)
def test_bad_input_leaves_no_output(tmp_path, texts, changes, message):
    outputs = {"ocimdef": tmp_path / "ci", "ountiedmdef": tmp_path / "untied"}
    assert message in refusal("mk_mdef_gen", **inputs(tmp_path, **texts) | outputs | changes)
    assert not any(path.exists() for path in outputs.values())
