from pathlib import Path

import pytest
from classic_projects import contents
from projects import edit

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.utterance import Utterance


def corpus(sizes, named=True):
    return Corpus(
        Utterance(f"{speaker}-{n}", None, "", Path(), 1, f"s{speaker}" if named else None)
        for speaker, size in enumerate(sizes)
        for n in range(size)
    )


def speakers(part):
    return {each.speaker for each in part}


@pytest.mark.parametrize("seed", range(5))
def test_many_speakers_stay_on_one_side(seed):
    everyone = corpus([5 + n % 13 for n in range(90)])
    train, test = everyone.split(0.05, seed)
    assert speakers(train).isdisjoint(speakers(test))
    assert len(test) == pytest.approx(0.05 * len(everyone), rel=0.15)
    assert len(train) + len(test) == len(everyone)


@pytest.mark.parametrize("everyone", [corpus([200]), corpus([50] * 4), corpus([10] * 20, False)])
def test_few_or_unknown_speakers_give_the_exact_fraction(everyone):
    assert [len(part) for part in everyone.split()] == [190, 10]
    assert list(everyone.split()[1]) != list(everyone.split(seed=1)[1])


@pytest.mark.parametrize(
    "size, fraction, n_test", [(9, 0, 0), (3, 0.01, 1), (3, 0.99, 2), (1, 0.5, 0)]
)
def test_something_is_always_left_for_training(size, fraction, n_test):
    assert len(corpus([size]).split(fraction)[1]) == n_test


def test_options_last_until_the_setting_changes(project):
    assert project.data("split")["n_test"] == 3
    assert project.data("split", "--test-fraction", 0.25)["shares_speakers"] is False
    project.run("features")
    assert len(project.ids("test")) == 15
    project.set("split: {test_fraction: 0.1}").run("features")
    assert len(project.ids("test")) == 6
    assert "from 0 to below 1" in project.refusal("split", "--test-fraction", 5)


def test_the_users_lists_are_used_and_kept_byte_for_byte(project, source):
    everything = source.utterances()
    for part, listed in ("train", everything[:7:-1]), ("test", everything[:8]):
        names = "".join(f"{path.parent.name}/{name}\r\n" for name, path, _ in listed)
        (project.lists / f"{part}.fileids").write_text(names, encoding="utf-8-sig")
        texts = "\n\n".join(f"{name}\t{text}" for name, _, text in listed)
        (project.lists / f"{part}.transcription").write_text(texts)
    before = contents(project.lists)
    assert "your own lists" in project.run("split").out
    project.run("build", "flat")
    assert contents(project.lists) == before
    used = (project / "experiments/default/work/default/train.fileids").read_text().split()
    assert used == [name for name, _, _ in everything[:7:-1]]
    assert "decide the split" in project.run("split", "--seed", 3).err
    assert project.data("split", "--force")["n_test"] == 3
    assert (project.lists / "test.fileids.bak").read_bytes() == before[Path("test.fileids")]


@pytest.mark.parametrize(
    "kinds, change, message",
    [
        (["fileids"], lambda own, _: own[::-1], "next in the order"),
        (["fileids"], lambda own, _: own[1:], "has 3 lines, but"),
        (["fileids"], lambda own, _: ["nosuch\n", *own[1:]], "test.fileids:1: nosuch has no audio"),
        (["fileids", "transcription"], lambda own, _: own[1:], "neither list has"),
        (["fileids", "transcription"], lambda own, train: own + train[:1], "is also listed at"),
        (["transcription"], lambda own, _: [x.replace("<s>", "NO") for x in own], "differs from"),
    ],
)
def test_faulty_lists_are_refused_and_kept(project, kinds, change, message):
    project.run("split")
    for kind in kinds:
        paths = [project.lists / f"{part}.{kind}" for part in ("test", "train")]
        paths[0].write_text("".join(change(*(p.read_text().splitlines(True) for p in paths))))
    before = contents(project.lists)
    assert message in project.refusal("build")
    assert contents(project.lists) == before


def test_our_lists_follow_the_text_and_keep_their_members(project):
    project.run("split")
    before = project.ids("test")
    edit(project / "etc/all.transcription", "KITCHEN RADIO", "RADIO RADIO")
    project.run("split")
    assert project.ids("test") == before
    assert any("RADIO RADIO" in path.read_text() for path in project.lists.glob("*.transcription"))
