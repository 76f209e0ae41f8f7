import numpy as np
import pytest
from model_files import assert_same_weights, folders, untied_mdef
from support import ours, refusal

from pstrain.formats.model import mdef


@pytest.fixture
def inputs(tmp_path):
    mdef.write(tmp_path / "mdef", untied_mdef(["A", "SIL"], 2))
    (tmp_path / "topo").write_text("0.1\n3\n3 1 0\n0 3 1\n")
    return {"moddeffn": tmp_path / "mdef", "topo": tmp_path / "topo"}


@pytest.mark.parametrize("n_state", [1, 2, 3, 4, 5])
def test_matches_stock_for_every_length_of_phone(stock, stock_an4, tmp_path, n_state):
    flags = {"moddeffn": tmp_path / "mdef", "topo": tmp_path / "topo", "ndensity": 7}
    phones = stock_an4 / "an4.phone"
    stock("mk_mdef_gen", phnlstfn=phones, ocimdef=flags["moddeffn"], n_state_pm=n_state)
    arcs = sum(weight * np.eye(n_state, n_state + 1, k) for k, weight in enumerate([3, 1, 1]))
    np.savetxt(flags["topo"], arcs, header=f"0.1\n{n_state + 1}", comments="")
    mine, theirs = folders(tmp_path, "ours", "stock")
    for run, folder in (ours, mine), (stock, theirs):
        run("mk_flat", **flags, mixwfn=folder / "mixw", tmatfn=folder / "tmat")
    for name in "mixw", "tmat":
        assert_same_weights(mine / name, theirs / name, rtol=1e-6)


def test_a_topology_as_windows_saves_it_gives_the_same_matrices(inputs, tmp_path):
    inputs["topo"].write_bytes(b"\xef\xbb\xbf# two\r\n0.1\r\n\r\n3 # states\r\n3\t1\t0\r\n0 3 1")
    ours("mk_flat", **inputs, tmatfn=tmp_path / "tmat")
    assert_same_weights(tmp_path / "tmat", [[[0.75, 0.25, 0], [0, 0.75, 0.25]]] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.1\n2\n3 1\n", "has 1 emitting states, but"),
        ("0.1\n3\n3 1 0\n0 3\n", "line 2: 3 states need 2 rows of 3"),
        ("0.1\n3\n3 1 0\n0 -3 1\n", "line 4: a weight must be"),
        ("0.1\n3\n3 1 0\n0 3 0\n", "line 4: state 1 has no arc to a later one"),
        ("3\n3 1 0\n0 3 1\n", "not a topology"),
    ],
)
def test_a_bad_topology_leaves_no_output(inputs, tmp_path, text, message):
    inputs["topo"].write_text(text)
    assert message in refusal("mk_flat", **inputs, mixwfn=tmp_path / "w", tmatfn=tmp_path / "t")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mdef", "topo"]


def test_an_absurd_size_is_refused(inputs, tmp_path):
    assert "the limit is" in refusal("mk_flat", **inputs, mixwfn=tmp_path / "w", ndensity=10**12)


def test_an_output_is_needed(inputs):
    assert "-mixwfn or -tmatfn" in refusal("mk_flat", **inputs)
