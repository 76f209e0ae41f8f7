"""The recipe: the YAML file that tells `pstrain mix` how to build one corpus from several.

It gives the source corpora, the filters, and the sizes of the validation and test sets.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic.dataclasses import dataclass

from pstrain import limits
from pstrain.corpus.cleaning import MAX_NOISE_SUBTRACTION
from pstrain.formats.config import yaml_file, yaml_tree
from pstrain.formats.config.setting_types import (
    NO_OTHER_NAMES,
    Choice,
    FilePath,
    Integer,
    ListOf,
    MappingOf,
    Number,
    in_case,
    setting,
)
from pstrain.text.dictionaries import BUILT_IN, is_rule

# Each name is the first word of the Unicode names of the script's letters. For Han, that is CJK.
Script = Literal[
    "Arabic", "Armenian", "Bengali", "Cyrillic", "Devanagari", "Ethiopic", "Georgian", "Greek",
    "Gujarati", "Gurmukhi", "Han", "Hangul", "Hebrew", "Hiragana", "Kannada", "Katakana", "Khmer",
    "Lao", "Latin", "Malayalam", "Myanmar", "Oriya", "Sinhala", "Tamil", "Telugu", "Thaana", "Thai",
    "Tibetan", "Tifinagh",
]  # fmt: skip
Filter = MappingOf[ListOf[str]]  # the values to look for in each column of the metadata


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class MixSource:
    """The settings for one of the corpora that `pstrain mix` combines."""

    name: str = setting(
        "A name of letters, digits, `_` and `-`. The ids of the source's utterances start with it."
    )
    audio: FilePath | None = setting(
        "The recordings, as for `--audio`. It may also be a Parquet file, or a folder of "
        "Parquet files.",
        None,
    )
    transcription: FilePath | None = setting("The text, as for `--transcription`.", None)
    proportion: Number | None = setting(
        "The source's weight. The hours of the sources in the mix are in the ratio of "
        "their weights.",
        None,
        ge=1e-9,
        le=1e9,
    )
    speakers: FilePath | None = setting(
        "A table about the speakers or utterances. `keep` and `drop` can use its columns.", None
    )
    noise_subtraction: Number | None = setting(
        "A value for this source, in place of the recipe's `noise_subtraction`.",
        None,
        ge=0,
        le=MAX_NOISE_SUBTRACTION,
    )
    keep: Filter = setting("Use only rows that have a listed value in every listed column.", {})
    drop: Filter = setting("Leave out rows that have a listed value in any listed column.", {})
    tier: ListOf[str] = setting("The tiers of TextGrid or ELAN files to read, as for `--tier`.", ())

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]{0,39}", self.name):
            raise ValueError("name takes up to 40 letters, digits, _ and -")
        if self.audio is None and self.transcription is None:
            raise ValueError(f"{self.name} needs audio, transcription or both")
        for column, values in (*self.keep.items(), *self.drop.items()):
            if not values:
                raise ValueError(f"{column} has no values; write '' to match an empty cell")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class HeldOutShares:
    validation: Number = setting("The share of the hours in the validation set.", 0.05, ge=0, lt=1)
    test: Number = setting("The share of the hours in the test set.", 0.05, ge=0, lt=1)

    def __post_init__(self) -> None:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave nothing to train on")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class Recipe:
    """The settings with which `pstrain mix` combines corpora, as its YAML file gives them."""

    sources: ListOf[MixSource] = setting("The list of corpora to mix.")
    output: FilePath = setting("A new or empty folder, or that of an earlier mix.", Path("mixed"))
    hours: Number | None = setting("Stop when the mix has this many hours of speech.", None, gt=0)
    script: ListOf[Annotated[Script, in_case(str.capitalize)]] = setting(
        "The allowed scripts, such as `Latin`. An utterance with letters of any other "
        "script is dropped.",
        (),
    )
    dictionary: str | None = setting(
        "A dictionary file, or `en-us`. An utterance with an out-of-vocabulary word is dropped.",
        None,
    )
    unknown_words: Choice[Literal["guess", "skip"]] = setting(
        "With `guess`, an utterance is kept if pronunciations can be guessed for its "
        "out-of-vocabulary words.",
        "skip",
    )
    language: str | None = setting("The language in which the text's numbers are read.", None)
    filler_dict: FilePath | None = setting(
        "A dictionary of filler words, such as noises, that the text may also contain.", None
    )
    sample_rate: Integer = setting(
        "The sample rate of the mix, in hertz. Audio at a lower rate is dropped.",
        16_000,
        ge=4000,
        le=limits.SAMPLE_RATE // 4,
    )
    trim: bool = setting("Cut each utterance to its speech, with 100 ms on either side.", False)
    noise_subtraction: Number = setting(
        "Subtract the power of steady noise, multiplied by this factor. 1 to 3 is usual.",
        0,
        ge=0,
        le=MAX_NOISE_SUBTRACTION,
    )
    seed: Integer = setting(
        "The seed for the random choice of utterances, their order and the split.", 42, ge=0
    )
    split: HeldOutShares = setting("The sets held out of training.", HeldOutShares())

    def __post_init__(self) -> None:
        names = [source.name.lower() for source in self.sources]
        if not names or len(set(names)) < len(names):
            raise ValueError("sources takes one or more corpora, each with a name of its own")
        if len({source.proportion is None for source in self.sources}) > 1:
            raise ValueError("give a proportion to every source, or to none")
        needs_dictionary = {
            "filler_dict": self.filler_dict,
            "language": self.language,
            "unknown_words": self.unknown_words == "guess",
        }
        for name, is_set in needs_dictionary.items():
            if is_set and not self.dictionary:
                raise ValueError(f"{name} needs a dictionary too")


def read_recipe(path: Path) -> Recipe:
    """Read the settings of `pstrain mix` from a YAML file.

    Relative paths in the file start from the file's own folder.
    """
    recipe = yaml_file.validate(Recipe, yaml_tree.load(path))

    def resolved(name: Path | None) -> Path | None:
        return name and path.parent / name

    dictionary = recipe.dictionary
    if dictionary and dictionary != BUILT_IN and not is_rule(dictionary):
        expanded = Path(dictionary).expanduser() if dictionary.startswith("~/") else dictionary
        dictionary = str(path.parent / expanded)
    sources = tuple(
        replace(
            source,
            audio=resolved(source.audio),
            transcription=resolved(source.transcription),
            speakers=resolved(source.speakers),
        )
        for source in recipe.sources
    )
    return replace(
        recipe,
        sources=sources,
        output=path.parent / recipe.output,
        dictionary=dictionary,
        filler_dict=resolved(recipe.filler_dict),
    )
