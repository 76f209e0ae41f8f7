"""Count how often a corpus uses each phone model, senone or codebook.

With -paramtype phone, the phone models in the transcripts are counted. Triphones are chosen as
bw chooses them, and no audio is needed. With -paramtype state or cb, the frames in state
segmentations are counted. A frame counts for its context-independent senone, and also for its
context-dependent senone if that is a different one.

Example:
    param_cnt -moddeffn model/mdef -dictfn etc/an4.dic -fdictfn etc/an4.filler \\
        -ctlfn etc/an4_train.fileids -lsnfn etc/an4_train.transcription -paramtype phone
"""

from collections.abc import Sequence

import numpy as np

from pstrain.arrays import Int32
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import choice, output, path, text
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.formats.model import mdef
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm import labels, model_kinds
from pstrain.hmm.model import senone_codebooks
from pstrain.programs.shared import corpus, parts
from pstrain.storage import files

FLAGS = (
    Flag("-moddeffn", path, REQUIRED, "Model definition."),
    Flag("-ts2cbfn", text, None, "Kind of model (.cont., .semi. or .ptm.) or a codebook map."),
    *corpus.FLAGS,
    *corpus.SEGMENTATION_FLAGS,
    *parts.flags(),
    Flag("-paramtype", choice("state", "cb", "phone"), "state", "What to count."),
    Flag("-outputfn", output, None, "File to write, instead of standard output."),
)


def run(args: Arguments) -> None:
    args.require("lsnfn")
    model = mdef.read(args.moddeffn)
    utterances = corpus.chosen(args, args.lsnfn)
    rows = labels.literal_rows(utterances, corpus.read_lexicon(args, model), model)
    if args.paramtype == "phone":
        used = np.concatenate([np.empty(0, np.int32), *rows])
        counts = np.bincount(used, minlength=len(model.triphones)).tolist()
        lines = []
        for row, count in enumerate(counts):
            no_context = " - - -" if row < model.n_phone else ""
            lines.append(f"{model.row_name(row)}{no_context} {count}\n")
    else:
        counts = _count_frames(args, utterances, rows, model)
        lines = [f"{index} {count}\n" for index, count in enumerate(counts)]
    if args.outputfn:
        files.write_text(args.outputfn, "".join(lines))
    else:
        print("".join(lines), end="")


def _count_frames(
    args: Arguments, utterances: Sequence[ListedUtterance], rows: Sequence[Int32], model: ModelDef
) -> list[int]:
    """Return the number of frames of each senone, or of each codebook with -paramtype cb.

    `rows` holds, for each utterance, the model definition row of each phone in its transcript.
    """
    needed = ("segdir", "ts2cbfn") if args.paramtype == "cb" else ("segdir",)
    args.require(*needed, purpose=f"with -paramtype {args.paramtype}")
    kind = args.ts2cbfn if args.paramtype == "cb" else model_kinds.CONTINUOUS
    n_class, class_of = senone_codebooks(kind, model)
    counts = np.zeros(n_class, np.int64)
    for utterance, phone_rows in zip(utterances, rows, strict=True):
        if len(phone_rows):
            segmentation = corpus.segmentation(args, utterance.entry)
            for _, senones in labels.segmented_senones(segmentation, phone_rows, model):
                np.add.at(counts, class_of[senones], 1)
    return list(counts.tolist())


main = Program("param_cnt", __doc__, FLAGS, run)
