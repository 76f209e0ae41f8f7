import itertools
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pstrain import limits
from pstrain.decoding import grammars
from pstrain.decoding.grammars import GrammarSearch
from pstrain.decoding.recognizer import Recognizer
from pstrain.errors import InputError
from pstrain.formats.text import dictionary, fsg
from pstrain.formats.text.dictionary import Entry
from pstrain.model import AcousticModel
from pstrain.text.lexicon import Lexicon

HEADER = "#JSGF V1.0;\ngrammar main;\n"
WORDS = ["a", "b", "c", "new", "york", "caf\u00e9", "one", "two", "three", "four", "five", "forty"]
FSG_START = "FSG_BEGIN\nNUM_STATES 3\nSTART_STATE 2\nFINAL_STATE 0\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def sentences(path, top_rule=None):
    """Return a grammar's sentences of up to three words."""
    lexicon = Lexicon([Entry(word, ("P",), Path(), 1) for word in WORDS])
    network = GrammarSearch(path, lexicon, 6.5, top_rule).network
    series = (x for n in range(4) for x in itertools.product(WORDS, repeat=n))
    return {" ".join(words) for words in series if network.accepts(words)}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("public <x> = a; <hidden> = c; public <y> = b;", "a,b"),
        ("public <x> = /2.5e1/ a | / 8f / b | /0/ c;", "a,b"),
        (r"public <x> = a {k=1; \} | c} {more} (b {x}) {y};", "a b"),
        ('public <x> = "New  York" | "\\"a\\"";', "new york,a"),
        ("/** a; */ public <x> = a // | c;\n /* | c\n */ | b;", "a,b"),
        ("public <x> = a (<NULL> | b | <VOID> c); public <off> = <VOID> b;", "a,a b"),
        ("public <x> = a | b <x>;", "a,b a,b b a"),
        ("public <x> = a [<y>]; <y> = b <main.x> {tag} <NULL>;", "a,a b a"),
        ("public <x> = <y> <y>; <y> = a | b;", "a a,a b,b a,b b"),
        ("public <x> = a+ | b c*;", "a,a a,a a a,b,b c,b c c"),
        ("public <x> = A, B! | CAFE\u0301;", "a b,caf\u00e9"),
        ("public <x> = 42 | a-b c;", "forty two,four two,a b c"),
    ],
)
def test_a_grammar_has_just_its_sentences(rules, expected):
    assert sentences(write("g", HEADER + rules)) == set(expected.split(","))


def _joined(separator, pattern_separator):
    def join(parts):
        texts, patterns = zip(*parts, strict=True)
        return f"({separator.join(texts)})", f"(?:{pattern_separator.join(patterns)})"

    return join


EXPANSIONS = st.recursive(
    st.sampled_from([("a", "a"), ("b", "b"), ("<NULL>", ""), ("<VOID>", "x"), ("<r>", "a*b")]),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map(_joined(" ", "")),
        st.lists(inner, min_size=2, max_size=3).map(_joined("|", "|")),
        inner.map(lambda x: (f"[{x[0]}]", f"(?:{x[1]})?")),
        inner.map(lambda x: (f"({x[0]})*", f"(?:{x[1]})*")),
        inner.map(lambda x: (f"({x[0]})+", f"(?:{x[1]})+")),
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(EXPANSIONS, EXPANSIONS)
def test_rules_match_what_the_same_regular_expression_does(tmp_path_factory, one, other):
    path = tmp_path_factory.getbasetemp() / "random.gram"
    path.write_text(f"{HEADER}public <p> = {one[0]}; public <q> = {other[0]}; <r> = b | a <r>;")
    network = grammars.network_of(path).trimmed()
    simplified = network.simplified()
    for words in (x for n in range(5) for x in itertools.product("ab", repeat=n)):
        assert network.accepts(words) == bool(re.fullmatch(f"{one[1]}|{other[1]}", "".join(words)))
        assert best_probability(simplified, words) == pytest.approx(
            best_probability(network, words)
        )


def best_probability(network, words):
    best = {fsg.START: 1}
    for word in [*words, None]:
        for _ in range(network.n_state):
            for arc in network.arcs:
                if not arc.word and best.get(arc.source, 0) * arc.probability > best.get(
                    arc.target, 0
                ):
                    best[arc.target] = best[arc.source] * arc.probability
        if word is None:
            return best.get(fsg.FINAL, 0)
        arcs = [arc for arc in network.arcs if arc.word and arc.word.text == word]
        steps = sorted((best.get(arc.source, 0) * arc.probability, arc.target) for arc in arcs)
        best = {target: probability for probability, target in steps}


@pytest.mark.parametrize("item", ["<r{n}>", "[please] w{n}", "please w{n} now"])
def test_a_loop_over_many_words_gives_the_decoder_few_branching_states(item):
    loop = " | ".join(item.format(n=n) for n in range(200))
    rules = "".join(f"<r{n}> = w{n};" for n in range(200))
    network = grammars.network_of(write("g", f"{HEADER}public <x> = ({loop})+; {rules}"))
    arcs = network.trimmed().simplified().arcs
    assert sum(arc.word is None for arc in arcs) < 5
    assert sum(arc.word is not None and arc.word.text == "please" for arc in arcs) < 5


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <x> = a\n<thnig>; <thing> = b;", "g:4: .*<thnig> is not defined; .* <thing>"),
        ("public <x> = a;\n<unused> = <y>;", "g:4: the rule <y> is not defined"),
        ("public <x> = <x> a | b;", "g:3: the rule <x> is left-recursive"),
        ("public <x> = [a] <y> | b;\n<y> = <x> c;", "g:3: .*<x> is left-recursive, through <y>"),
        ("<e> = <f>; <f> = a*;\npublic <x> = <e> <x> | b;", "g:4: the rule <x> is left-rec"),
        ("public <x> = a <x> b | c;", "g:3: the rule <x> is recursive in its middle"),
        ("public <x> = (a [<x>])+;", "g:3: the rule <x> is recursive in its middle"),
        ("import <lib.y>;\npublic <x> = a;", "g:3: <lib.y> cannot be imported: .* lib.gram"),
        ("public <x> = a;\n<x> = b;", "g:4: <x> is already defined on line 3"),
        ("<x> = a;", "g: has no public rule"),
        ("public <x> = a <x>;", "g: allows no sentence"),
        ("public <x> = a\npublic <y> = b;", "g:3: .*<x> does not end with ;"),
        ("public <x> = a\n", "g:3: syntax error at the end of the file: expected ;"),
        ("public <x> = (a |\n| b);", "g:4: syntax error at |"),
        ("public <x> = a; /* b", "g:3: .*comment is not closed"),
        ("public <x> = /-1/ a | /1/ b;", "g:3: the weight /-1/"),
        ("public <x> = a |\n xyzzy;", "g:4: xyzzy is not in the dictionary"),
        (f"public <x> = {'(' * 999}a{')' * 999};", "g:3: brackets are nested deeper"),
    ],
)
def test_a_faulty_grammar_is_refused_with_its_line(rules, message):
    with pytest.raises(InputError, match=message):
        sentences(write("g", HEADER + rules))


def test_a_grammar_that_explodes_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "GRAMMAR_ARCS", 1000)
    rules = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(60))
    with pytest.raises(InputError, match="limit of 1,000 arcs"):
        sentences(write("g", f"{HEADER}public {rules} <r60> = a;"))


def test_a_long_chain_of_rules_is_read():
    rules = "".join(f"<r{n}> = a <r{n + 1}>;" for n in range(3000))
    network = grammars.network_of(write("g", f"{HEADER}public {rules} <r3000> = b;"))
    assert network.accepts("a" * 3000 + "b")


def test_a_list_of_words_needs_one_arc_each_and_keeps_its_weights():
    arcs = grammars.network_of(write("g", f"{HEADER}public <x> = /3/ a | /1/ b;")).arcs
    assert [(arc.word.text, arc.probability) for arc in arcs] == [("a", 0.75), ("b", 0.25)]


def test_toprule_chooses_one_rule():
    assert sentences(write("g", f"{HEADER}public <x> = a; public <y> = b;"), "main.y") == {"b"}


def test_the_encoding_that_the_header_declares_is_used():
    Path("g").write_text("#JSGF V1.0 ISO8859-1 fr; grammar g; public <x> = caf\u00e9;", "latin-1")
    assert sentences(Path("g")) == {"caf\u00e9"}


@pytest.fixture
def library():
    goods = "grammar org.shop.goods; import <org.more.*>; public <item> = b | <extra>; <own> = a;"
    write("org/shop/goods.gram", goods)
    write("org/more.gram", "grammar org.more; import <org.shop.goods.*>; public <extra> = c;")
    write("other.gram", "grammar other; public <item> = a;")


@pytest.mark.parametrize(
    "rules",
    [
        "import <org.shop.goods.item>; public <x> = a <item>;",
        "import <org.shop.goods.*>; import <other.*>; public <x> = <other.item> <goods.item>;",
        "public <x> = a <org.shop.goods.item>;",
    ],
)
@pytest.mark.usefixtures("library")
def test_rules_are_imported_from_packages(rules):
    assert sentences(write("main.gram", HEADER + rules)) == {"a b", "a c"}
    assert "more.gram" in [path.name for path in grammars.files_of(Path("main.gram"))]


@pytest.mark.usefixtures("library")
def test_imports_are_found_from_inside_a_package_and_by_the_search_path(monkeypatch):
    rules = "import <org.more.extra>; public <x> = <extra>;"
    assert sentences(write("org/app/main.gram", f"grammar org.app.main; {rules}")) == {"c"}
    monkeypatch.setenv("JSGF_PATH", str(Path.cwd()))
    assert sentences(write("far/main.gram", HEADER + rules)) == {"c"}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("import <org.shop.goods.own>;", "g:3: the rule <org.shop.goods.own> is not public"),
        ("import <other.iten>;", "g:3: the rule <other.iten> is not defined in other.gram"),
        ("import <other.*>; import <org.shop.goods.*>;", "g:4: <item> is imported from"),
    ],
)
@pytest.mark.usefixtures("library")
def test_a_faulty_import_is_named(rules, message):
    with pytest.raises(InputError, match=message):
        sentences(write("g", f"{HEADER}{rules}\npublic <x> = <item>;"))


def test_a_finite_state_grammar_is_matched_to_the_dictionary_too():
    arcs = "# a comment\nT 2 1 0.5 A\nTRANSITION 1 0 1\nTRANSITION 1 0 0.5 5\n"
    assert sentences(write("g", f"{FSG_START}{arcs}FSG_END\n")) == {"a", "a five"}


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("T 2 3 1 a\nFSG_END", "g:5: 3 is not a state"),
        ("T 2 0 a b\nFSG_END", "g:5: a is not a probability"),
        ("T 2 0 1 xyzzy\nFSG_END", "g:5: xyzzy is not in the dictionary"),
        ("T 2 1 1 a\nFSG_END", "allows no sentence"),
        ("T 2 0 1 a\n", "has no FSG_END"),
    ],
)
def test_a_faulty_finite_state_grammar_is_refused(rest, message):
    with pytest.raises(InputError, match=message):
        sentences(write("g", FSG_START + rest))


def test_each_public_rule_is_heard_and_a_closely_cut_sentence_is_whole(package, speech):
    samples, rate = speech
    rules = "public <x> = dial zero zero; public <y> = one five please; public <z> = save;"
    with Recognizer(package) as recognizer:
        times = recognizer.transcribe(samples, rate).times
    start, middle, end = (round(ms * rate / 1000) for ms in (0, times[3].start_ms, times[5].end_ms))
    with Recognizer(package, grammar=write("g", HEADER + rules)) as recognizer:
        assert recognizer.transcribe(samples[start:middle], rate).text == "DIAL ZERO ZERO"
        assert recognizer.transcribe(samples[middle:end], rate).text == "ONE FIVE PLEASE"


@pytest.mark.parametrize("options", [{}, {"bestpath": True}])
def test_a_part_of_a_sentence_is_never_a_result(package, speech, options):
    samples, rate = speech
    sentence = "DIAL ZERO ZERO ONE FIVE PLEASE"
    grammar = write("g", f"{HEADER}public <x> = {sentence};")
    with Recognizer(package, grammar=grammar, options=options) as recognizer:
        ends = range(len(samples), 0, -len(samples) // 20)
        assert {recognizer.transcribe(samples[:end], rate).text for end in ends} == {sentence, ""}


def test_a_word_that_the_dictionary_lacks_is_guessed_and_named(package, speech, caplog):
    entries = AcousticModel.load("en-us").entries()
    similar = [e for e in entries if re.fullmatch(r"[a-z]*(ive|eas)[a-z]?", e.word)]
    needed = [e for e in entries if e.word in ("dial", "zero", "one", "please")]
    dictionary.write(Path("dict"), [e for e in similar if e.word != "five"][::2] + needed)
    grammar = write("g", f"{HEADER}public <x> = dial (zero | one | five)+ please;")
    with Recognizer("en-us", "dict", grammar=grammar) as recognizer:
        assert recognizer.transcribe(*speech).text == "dial zero zero one five please"
    assert "g: words that are not in the dictionary were guessed (1): five" in caplog.text


@pytest.mark.parametrize("item", ["[0-9]+", "[a-c]", "(1..5)"])
def test_a_range_is_refused(item):
    with pytest.raises(InputError, match="g:3: JSGF has no ranges"):
        sentences(write("g", f"{HEADER}public <x> = {item};"))


def test_commas_in_place_of_bars_are_reported(caplog):
    assert sentences(write("g", f"{HEADER}public <x> = a, b, c;")) == {"a b c"}
    assert caplog.text.count("g:3: a comma is ignored") == 1
