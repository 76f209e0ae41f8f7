"""Flags that describe a corpus: its control file, transcripts, dictionaries and segmentations."""

from pathlib import Path

from pstrain.cli import REQUIRED, Arguments, Flag
from pstrain.cli.kinds import folder, path, text
from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.formats.features import segments
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.text import control
from pstrain.programs.shared import parts
from pstrain.text import lexicon
from pstrain.text.lexicon import Lexicon

FLAGS = (
    Flag("-ctlfn", path, REQUIRED, "Control file, with one utterance on each line."),
    Flag("-lsnfn", path, None, "Transcripts of the utterances in -ctlfn."),
    Flag("-dictfn", path, None, "Pronouncing dictionary."),
    Flag("-fdictfn", path, None, "Dictionary of silence and noise words."),
)
SEGMENTATION_FLAGS = (
    Flag("-segdir", folder, None, "Folder of state segmentations, as sphinx3_align writes them."),
    Flag("-segext", text, "v8_seg", "Extension of the state segmentation files, without the dot."),
)


def chosen(args: Arguments, transcripts: Path | None) -> tuple[ListedUtterance, ...]:
    """Return the utterances of -ctlfn that -part, -npart, -nskip and -runlen select."""
    utterances = file_lists.read(args.ctlfn, transcripts)
    span = parts.selection(args).of(len(utterances))
    return utterances[span.start : span.stop]


def first_number(args: Arguments) -> int:
    """Return the index in the control file of the first selected utterance, counting from 0."""
    selection = parts.selection(args)
    # The control file need not be read again if the selection starts at its top.
    n_utterance = len(control.read(args.ctlfn)) if selection.part > 1 or selection.n_skip else 0
    return selection.of(n_utterance).start


def read_lexicon(args: Arguments, mdef: ModelDef) -> Lexicon:
    """Load -dictfn and -fdictfn, and check their phones against the model definition."""
    args.require("dictfn")
    return lexicon.load(args.dictfn, args.fdictfn, mdef.phones)


def segmentation(args: Arguments, entry: control.ControlEntry) -> Path:
    """Return the path of an utterance's state segmentation in -segdir."""
    return segments.locate(args.segdir, entry, args.segext)
