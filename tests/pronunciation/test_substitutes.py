import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from pstrain.pronunciation.goodness import ScoredPhone
from pstrain.pronunciation.substitutes import Substitutes, viterbi_scores
from pstrain.text.phones.phone_set import PhoneSet

ARPABET = ("TH", "S", "V", "W", "IY")
IPA = ("θ", "s", "v", "w", "i")


def test_viterbi_finds_the_best_of_every_path():
    rng = np.random.default_rng(0)
    n_frame, n_sequence, n_phone, n_state = 6, 3, 2, 2
    emissions = rng.normal(size=(n_frame, n_sequence, n_phone, n_state))
    transitions = np.triu(rng.random((n_sequence, n_phone, n_state, n_state + 1)))
    best = np.zeros(n_sequence)
    for path in itertools.product(np.ndindex(n_phone, n_state), repeat=n_frame):
        weight = np.full(n_sequence, float(path[0] == (0, 0)))
        steps = itertools.pairwise([*path, (n_phone, 0)])
        for t, ((phone, state), (next_phone, next_state)) in enumerate(steps):
            arcs = transitions[:, phone, state]
            leaves = (next_phone, next_state) == (phone + 1, 0)
            weight *= (next_phone == phone) * arcs[:, next_state] + leaves * arcs[:, -1]
            weight *= np.exp(emissions[t, :, phone, state])
        best = np.maximum(best, weight)
    np.testing.assert_allclose(viterbi_scores(emissions, transitions), np.log(best))


def substitutes_among(phones):
    n = len(phones)
    mdef = SimpleNamespace(phones=phones, is_filler=[False] * n, senone_phone=range(n), n_phone=n)
    return Substitutes(mdef)


def choose(phones, expected, likelihoods):
    evidence = np.array(likelihoods, float), np.zeros(len(phones))
    chosen = substitutes_among(phones).choose(phones[expected], *evidence)
    return chosen and phones.index(chosen)


@pytest.mark.parametrize("phones", [ARPABET, IPA])
@pytest.mark.parametrize(
    ("expected", "likelihoods", "substitute"),
    [
        (0, [0, 30, 0, 0, 0], 1),
        (0, [0, 5, -99, -99, -99], None),  # it is not clearly better than the expected phone
        (0, [0, 50, 55, 0, 0], None),  # two rivals are as good
        (0, [0, 30, 0, 0, 99], None),  # a vowel for a consonant
        (1, [0, 0, 0, 99, 0], None),  # nobody says W for S
        (2, [0, 0, 0, 30, 0], 3),  # but many say it for V
        (0, [-np.inf] * 5, None),
    ],
)
def test_a_substitute_must_be_clear_and_plausible(phones, expected, likelihoods, substitute):
    assert choose(phones, expected, likelihoods) == substitute


@pytest.mark.parametrize(("neighbour", "substitute"), [("IY", "S"), ("S", None)])
def test_a_phone_that_its_neighbour_swallows_has_no_substitute(neighbour, substitute):
    word = [ScoredPhone(name, 0, 30, -9, 0, False, "S") for name in ("TH", neighbour)]
    likelihoods = np.array([[0, 30, 0, 0, 0], [-np.inf] * 5])
    first, _ = substitutes_among(ARPABET).described(word, likelihoods, np.zeros((2, 5)))
    assert first.substitute == substitute


def test_phones_with_unreadable_names_are_judged_by_their_sound_alone():
    assert choose(("1", "2", "3"), 0, [0, 0, 50]) == 2


def test_ipa_is_given_only_where_it_is_known():
    english = PhoneSet(["K", "AH", "P", "DH", "AH0", "AH1", "B", "V"])
    words = "K AH P", "DH AH", "AH0 B AH1 V"
    assert ["".join(english.in_ipa(word.split())) for word in words] == ["kʌp", "ðə", "əbʌv"]
    assert PhoneSet(["ʃ", "a"]).in_ipa(["a", "ʃ"]) == ["a", "ʃ"]
    assert PhoneSet(["CH", "A", "E", "RZ"]).in_ipa(["CH", "A"]) == [None, None]


@pytest.mark.parametrize(
    ("phones", "written"),
    [
        ("M AH DH ER", "mʌðɚ"),
        ("AH B AH V", "əbʌv"),
        ("AH N D ER S T AE N D", "ʌndɚstænd"),
        ("AH N D", "ənd"),
        ("P AH L IY S", "pəlis"),
        ("Z L AH B AH L", "zlʌbəl"),  # in no dictionary
        ("K AH0 P", "kəp"),
    ],
)
def test_ipa_tells_the_stressed_ah_from_the_weak_one(phones, written):
    assert "".join(PhoneSet(ARPABET).in_ipa(phones.split())) == written
