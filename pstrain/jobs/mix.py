"""Build one corpus from several, with a training, a validation and a test set.

A recipe, which is a YAML file, names the source corpora and the proportion to take from each. The
code that filters utterances, cleans audio and assigns speakers to sets is in corpus/mixing/.
"""

import math
import random
import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from pstrain import parallel
from pstrain.calls import public
from pstrain.corpus.layouts import tables
from pstrain.corpus.mixing import sources, speakers
from pstrain.corpus.mixing.recipe import Recipe, read_recipe
from pstrain.corpus.mixing.report import Dropped, Kept, Report, summarise
from pstrain.corpus.mixing.supply import Clip, Supply
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file
from pstrain.formats.text import table
from pstrain.formats.text.dictionary import base_word
from pstrain.storage import drafts, files, ownership, same_files
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import read_lexicon
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import tokenise

DROPPED = "dropped.csv"
_RECEIPT = ".mixed"  # the folder's ledger, which also shows that the folder is a mix


@public
def mix(recipe: Place | Recipe, jobs: int | None = None, progress: TextIO | None = None) -> Report:
    """Build one corpus from several, and return how much of each source was kept and dropped.

    `recipe` is a YAML file that names the source corpora and the settings. The same recipe and
    sources always give the same output. `jobs` limits the number of cores. `progress` is a text
    stream on which to show a running count of the utterances.
    """
    recipe = recipe if isinstance(recipe, Recipe) else read_recipe(Path(recipe))
    _check_output(recipe)
    lexicon = None
    if recipe.dictionary:
        lexicon = read_lexicon(recipe.dictionary, recipe.filler_dict, recipe.language)
    with drafts.folder_in(recipe.output) as scratch, files.blaming(recipe.output, scratch):
        supplies = _supplies(recipe, lexicon, scratch, jobs or parallel.usable_cores())
        return _blend(supplies, recipe, lexicon, scratch, progress)


def _supplies(
    recipe: Recipe, lexicon: Lexicon | None, scratch: Path, n_threads: int
) -> list[Supply]:
    """Read and filter each source corpus, and return the utterances that each can supply.

    Audio that is stored in Parquet files is unpacked into the temporary folder `scratch`.
    """
    claimed: set[Hashable] = set()
    supplies = [
        Supply(source, sources.read(source, scratch), recipe, lexicon, claimed, n_threads)
        for source in recipe.sources
    ]
    for supply in supplies:
        if not supply.candidates:
            raise supply.nothing_left()
    everyone = {supply.speaker(utterance) for supply in supplies for utterance in supply.candidates}
    speakers.check_enough(everyone, recipe.split)
    return supplies


def _blend(
    supplies: Sequence[Supply],
    recipe: Recipe,
    lexicon: Lexicon | None,
    scratch: Path,
    progress: TextIO | None,
) -> Report:
    """Take utterances from the source corpora, write the combined corpus, and return a report.

    The corpus is written in a temporary folder, and is moved to the output folder when complete.
    """
    from tqdm import tqdm

    with drafts.folder_in(recipe.output) as draft, files.blaming(recipe.output, draft):
        kept: dict[str, Kept] = {}
        drawn = _draw(supplies, recipe)
        bar = tqdm(drawn, unit=" utterances", file=progress, disable=not progress, leave=False)
        for supply, clip in bar:
            _keep(supply, clip, kept, draft, recipe.sample_rate)
        sets = _write_sets(list(kept.values()), recipe, draft)
        dropped = [row for supply in supplies for row in supply.all_dropped()]
        _write_dropped(dropped, scratch, draft / DROPPED)
        if lexicon and lexicon.guessed:
            _write_guesses(list(kept.values()), lexicon, draft / oov.FILE)
        _publish(draft, recipe.output)
    return summarise((source.name for source in recipe.sources), sets, dropped)


def _write_dropped(dropped: Sequence[Dropped], scratch: Path, path: Path) -> None:
    """Write a table of the utterances that were left out of the combined corpus, with reasons.

    Paths in the temporary folder `scratch` are removed from the table, because that folder will be
    deleted.
    """
    scratch_path = re.compile(rf"{re.escape(str(scratch))}/\S+ ")
    rows = (
        (row.source, row.id, f"{row.seconds:.3f}", row.reason, scratch_path.sub("", row.detail))
        for row in dropped
    )
    table.write(path, Dropped._fields, rows)


def _write_guesses(kept: Sequence[Kept], lexicon: Lexicon, path: Path) -> None:
    """Write the guessed pronunciations of the words that occur in the utterances `kept`."""
    used = {word for clip in kept for word in tokenise(clip.utterance.text, lexicon).spelt}
    guesses = [entry for entry in lexicon.entries.values() if entry.word in lexicon.guessed]
    text = guess_files.as_text(entry for entry in guesses if base_word(entry.word) in used)
    path.write_bytes(files.encode(text))


def _publish(draft: Path, folder: Path) -> None:
    """Move the combined corpus from the temporary folder `draft` to the output `folder`.

    Files that an earlier `pstrain mix` wrote in `folder` are removed.
    """
    receipt = folder / _RECEIPT
    ledger = ownership.Ledger(receipt)
    if receipt.exists() and not ledger.paths():  # version 0.1 listed names without digests
        names = (name for _, name in files.read_lines(receipt))
        ledger.claim({files.inside(folder, name): "unknown" for name in names})
    ledger.publish(drafts.moving(draft, folder), ledger.paths(), force=True)
    for name in speakers.SETS:
        (folder / name).mkdir(exist_ok=True)


def _check_output(recipe: Recipe) -> None:
    """Raise InputError if the output folder of `pstrain mix` is not safe to write to.

    The folder must not contain a source corpus, or be inside one. It must be new or empty, or hold
    the output of an earlier `pstrain mix`.
    """
    folder = recipe.output
    for source in recipe.sources:
        for path in source.audio, source.transcription, source.speakers:
            if path and same_files.is_inside(path, folder):
                raise InputError(f"holds the source {source.name}; choose another output", folder)
            if path and same_files.is_inside(folder, path):
                raise InputError(f"is in the source {source.name}; choose another output", folder)
    ownership.check_folder(folder, [_RECEIPT], "an earlier mix")


def _draw(supplies: Sequence[Supply], recipe: Recipe) -> Iterator[tuple[Supply, Clip]]:
    """Yield the utterances for the combined corpus, each as a pair of its source and its audio.

    Each utterance comes from the source corpus that is furthest below its share of the hours. If
    the recipe gives proportions, stop when any source runs out. Otherwise use up every source. In
    both cases, stop when the total reaches the recipe's limit on hours, if it has one.
    """
    weights = {supply: _weight(supply) for supply in supplies}
    taken = dict.fromkeys(supplies, 0.0)
    max_seconds = recipe.hours * 3600 if recipe.hours else math.inf
    while weights and sum(taken.values()) < max_seconds:
        supply = min(weights, key=lambda supply: taken[supply] / weights[supply])
        clip = supply.next_clip()
        if clip:
            taken[supply] += len(clip.samples) / recipe.sample_rate
            yield supply, clip
        elif not taken[supply]:
            raise supply.nothing_left()
        elif supply.source.proportion:
            return
        else:
            del weights[supply]


def _weight(supply: Supply) -> float:
    """Return a source corpus's relative weight, which sets its share of the combined corpus.

    This is its proportion in the recipe or, if none is given, its seconds of usable speech.
    """
    if supply.source.proportion:
        return supply.source.proportion
    return sum(supply.seconds[utterance.id] for utterance in supply.candidates) or 1


def _keep(supply: Supply, clip: Clip, kept: dict[str, Kept], folder: Path, rate: int) -> None:
    """Write one utterance of the combined corpus as a FLAC file in `folder`, with a unique id.

    The utterance is also added to `kept`, the dict of those that have been written.
    """
    source = supply.source.name
    utterance = clip.utterance
    name = f"{source}-{utterance.id.replace('/', '-')}"
    while name.lower() in kept:  # some file systems ignore case
        name += "_"
    (folder / f"{name}.flac").write_bytes(audio_file.encoded(clip.samples, rate, "FLAC"))
    speaker = supply.speaker(utterance)
    seconds = len(clip.samples) / rate
    kept[name.lower()] = Kept(source, utterance, name, speaker, seconds, clip.trimmed_seconds)


def _write_sets(kept: list[Kept], recipe: Recipe, folder: Path) -> dict[str, list[Kept]]:
    """Divide the utterances `kept` into training, validation and test sets, by speaker.

    Each set gets a subfolder of `folder`, with its recordings and a table, metadata.csv. Return the
    utterances of each set that is not empty, by the set's name.
    """
    set_of = speakers.assign(kept, recipe.split, recipe.seed)
    random.Random(recipe.seed).shuffle(kept)
    columns = ("utterance_id", "path", "text", "speaker", "source", "seconds")
    not_metadata = {*columns, *tables.TIME_COLUMNS}
    extra = sorted({name for clip in kept for name in clip.utterance.metadata} - not_metadata)
    sets = {name: [clip for clip in kept if set_of[clip.speaker] == name] for name in speakers.SETS}
    for name, members in sets.items():
        (folder / name).mkdir()
        for clip in members:
            (folder / f"{clip.id}.flac").rename(folder / name / f"{clip.id}.flac")
        if members:
            rows = (_row(clip, extra) for clip in members)
            table.write(folder / name / "metadata.csv", (*columns, *extra), rows)
    return {name: members for name, members in sets.items() if members}


def _row(kept: Kept, extra: list[str]) -> tuple[str, ...]:
    """Return an utterance's row for metadata.csv. `extra` names further columns to include."""
    text = kept.utterance.text
    cells = [kept.id, f"{kept.id}.flac", text, kept.speaker, kept.source, f"{kept.seconds:.3f}"]
    cells += [kept.utterance.metadata.get(name, "") for name in extra]
    return tuple(cells)
