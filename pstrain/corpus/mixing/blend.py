"""Draw utterances from the sources in proportion, and write the three sets."""

import io
import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

from pstrain import drafts, files, ownership, parallel
from pstrain.corpus.layouts import tables
from pstrain.corpus.mixing import speakers
from pstrain.corpus.mixing.recipe import Recipe
from pstrain.corpus.mixing.report import Dropped, Kept, Report, summarise
from pstrain.corpus.mixing.supply import Clip, Supply
from pstrain.errors import InputError
from pstrain.formats import dictionary, table
from pstrain.text.dictionaries import dictionary_entries
from pstrain.text.lexicon import Lexicon

DROPPED = "dropped.csv"
_RECEIPT = ".mixed"  # the folder's ledger


def mix(
    recipe: Recipe, n_threads: int | None = None, on_kept: Callable[[], object] = lambda: None
) -> Report:
    """Write the recipe's corpus. The same recipe and sources always give the same files."""
    _check_output(recipe)
    lexicon = _lexicon(recipe)
    claimed: set[Hashable] = set()
    n_threads = n_threads or parallel.usable_cores()
    supplies = [Supply(source, recipe, lexicon, claimed, n_threads) for source in recipe.sources]
    for supply in supplies:
        if not supply.candidates:
            raise supply.nothing_left()
    everyone = {supply.speaker(each.recording) for supply in supplies for each in supply.candidates}
    speakers.check_enough(everyone, recipe.split)
    with drafts.folder_in(recipe.output) as draft, files.blaming(recipe.output, draft):
        kept: dict[str, Kept] = {}
        for supply, clip in _draw(supplies, recipe):
            _keep(supply, clip, kept, draft, recipe.sample_rate)
            on_kept()
        sets = _write_sets(list(kept.values()), recipe, draft)
        dropped = [each for supply in supplies for each in (*supply.dropped, *supply.left_over())]
        rows = ((*each[:2], f"{each.seconds:.3f}", *each[3:]) for each in dropped)
        table.write(draft / DROPPED, Dropped._fields, rows)
        _publish(draft, recipe.output)
    return summarise((source.name for source in recipe.sources), sets, dropped)


def _publish(draft: Path, folder: Path) -> None:
    receipt = folder / _RECEIPT
    ledger = ownership.Ledger(receipt)
    if receipt.exists() and not ledger.paths():  # the first release listed only the names
        names = (name for _, name in files.read_lines(receipt))
        ledger.claim({files.inside(folder, name): "unknown" for name in names})
    ledger.publish(drafts.moving(draft, folder), ledger.paths())
    for name in speakers.SETS:
        (folder / name).mkdir(exist_ok=True)


def _check_output(recipe: Recipe) -> None:
    """Refuse to replace anything but an earlier mix."""
    folder = recipe.output
    for source in recipe.sources:
        for path in source.audio, source.transcription:
            if path and path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"holds the source {source.name}; choose another output", folder)
            if path and folder.resolve().is_relative_to(path.resolve()):
                raise InputError(f"is in the source {source.name}; choose another output", folder)
    if not (files.is_empty(folder) or (folder / _RECEIPT).is_file()):
        raise InputError("is neither empty nor an earlier mix; choose another output", folder)


def _lexicon(recipe: Recipe) -> Lexicon | None:
    if not recipe.dictionary:
        return None
    fillers = dictionary.read(recipe.filler_dict) if recipe.filler_dict else ()
    return Lexicon(dictionary_entries(recipe.dictionary), fillers)


def _draw(supplies: Sequence[Supply], recipe: Recipe) -> Iterator[tuple[Supply, Clip]]:
    """Always take from the source that is furthest behind, until one that is needed runs out."""
    weights = {
        supply: supply.source.proportion or sum(each.seconds for each in supply.candidates) or 1
        for supply in supplies
    }
    taken = dict.fromkeys(supplies, 0.0)
    most = recipe.hours * 3600 if recipe.hours else math.inf
    while weights and sum(taken.values()) < most:
        supply = min(weights, key=lambda each: taken[each] / weights[each])
        if clip := supply.next_clip():
            taken[supply] += len(clip.samples) / recipe.sample_rate
            yield supply, clip
        elif not taken[supply]:
            raise supply.nothing_left()
        elif supply.source.proportion:
            return
        else:
            del weights[supply]


def _keep(supply: Supply, clip: Clip, kept: dict[str, Kept], folder: Path, rate: int) -> None:
    import soundfile

    source, recording = supply.source.name, clip.recording
    name = f"{source}-{recording.id.replace('/', '-')}"
    while name.lower() in kept:  # some file systems ignore case
        name += "_"
    sound = io.BytesIO()
    soundfile.write(sound, clip.samples, rate, format="FLAC")
    (folder / f"{name}.flac").write_bytes(sound.getvalue())
    speaker, seconds = supply.speaker(recording), len(clip.samples) / rate
    kept[name.lower()] = Kept(source, recording, name, speaker, seconds, clip.trimmed_seconds)


def _write_sets(kept: list[Kept], recipe: Recipe, folder: Path) -> dict[str, list[Kept]]:
    set_of = speakers.assign(kept, recipe.split, recipe.seed)
    random.Random(recipe.seed).shuffle(kept)
    own = ("utterance_id", "path", "text", "speaker", "source", "seconds")
    not_metadata = {*own, *tables.TIME_COLUMNS}
    extra = sorted({name for each in kept for name in each.recording.metadata} - not_metadata)
    sets = {name: [each for each in kept if set_of[each.speaker] == name] for name in speakers.SETS}
    for name, members in sets.items():
        (folder / name).mkdir()
        for each in members:
            (folder / f"{each.id}.flac").rename(folder / name / f"{each.id}.flac")
        if members:
            rows = (_row(each, extra) for each in members)
            table.write(folder / name / "metadata.csv", (*own, *extra), rows)
    return {name: members for name, members in sets.items() if members}


def _row(kept: Kept, extra: list[str]) -> tuple[str, ...]:
    text, metadata = kept.recording.text, kept.recording.metadata
    own = kept.id, f"{kept.id}.flac", text, kept.speaker, kept.source, f"{kept.seconds:.3f}"
    return *own, *(metadata.get(name, "") for name in extra)
