import pytest
from support import ours
from tree_models import PHONES, fields, invent

from pstrain.formats.model import parameters

MANY = tuple("ABCDEFGHIJKLMNOPQR")
RECIPE = {"npermute": 12, "niter": 1, "qstperstt": 20}


def base_model(folder, phones=MANY, **sizes):
    flags = invent(folder, phones, n_triphone=0, **sizes)
    return {name: flags[name] for name in ("moddeffn", "meanfn", "varfn", "mixwfn", "fullvar")}


def assert_as_stock(stock, folder, flags):
    stock("make_quests", **flags, questfn=folder / "stock")
    ours("make_quests", **flags, questfn=folder / "ours")
    assert fields(folder / "ours") == fields(folder / "stock")


@pytest.mark.parametrize("settings", [{}, RECIPE, {"npermute": 4, "niter": 2, "qstperstt": 50}])
def test_questions_of_real_speech_are_those_of_stock(stock, stock_an4, tmp_path, settings):
    names = {"moddeffn": "mdef", "meanfn": "means", "varfn": "variances"}
    flags = {f: stock_an4 / "ci" / n for f, n in (names | {"mixwfn": "mixture_weights"}).items()}
    assert_as_stock(stock, tmp_path, flags | settings | {"type": ".cont."})


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        (".cont.", {"n_state": 1}),
        (".cont.", {"n_state": 2, "phones": ("+N+", *MANY)}),
        (".cont.", {"n_state": 4, "full": True}),
        (".cont.", {"n_state": 5, "phones": PHONES[:3]}),
        (".semi.", {"lengths": (2,) * 4, "n_density": 20}),
    ],
)
def test_questions_of_every_kind_of_model_are_those_of_stock(stock, tmp_path, kind, model):
    assert_as_stock(stock, tmp_path, base_model(tmp_path, **model) | {"type": kind, "niter": 1})


def test_every_stream_of_a_continuous_model_counts(tmp_path):
    flags = base_model(tmp_path, lengths=(3, 4), n_density=1) | {"type": ".cont."}
    ours("make_quests", **flags, questfn=tmp_path / "two")
    for name in "meanfn", "varfn":
        first, second = parameters.read_gaussians(flags[name])
        joined = first.repeat([1, 1, 5], axis=2)
        joined[..., 3:] = second
        parameters.write_gaussians(flags[name], [joined])
    parameters.write_mixw(flags["mixwfn"], parameters.read_mixw(flags["mixwfn"])[:, :1])
    ours("make_quests", **flags, questfn=tmp_path / "one")
    assert fields(tmp_path / "two") == fields(tmp_path / "one")


@pytest.mark.parametrize("n_unseen", [1, 7, 8])
def test_an_untrained_phone_is_in_no_question(tmp_path, n_unseen):
    flags = base_model(tmp_path, PHONES)
    counts = parameters.read_mixw(flags["mixwfn"]).copy()
    counts[: 3 * n_unseen] = 0
    parameters.write_mixw(flags["mixwfn"], counts)
    assert (
        "no question: A" in ours("make_quests", **flags, type=".cont.", questfn=tmp_path / "q").err
    )
    asked = {phone for line in fields(tmp_path / "q") for phone in line[1:]}
    assert asked == ({"SIL", *PHONES[1:]} if n_unseen == 1 else {"SIL"})
