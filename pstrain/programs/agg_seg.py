"""Dump a corpus's feature vectors into one file, for kmeans_init.

The first and last few frames of each utterance are left out, because their features would need
frames outside the utterance. Of the other frames, one in every -stride is kept. Only -segtype
all is supported.

Example:
  agg_seg -segtype all -ctlfn train.fileids -cepdir feat -feat s2_4x -cmn batch \\
    -segdmpfn frames.dmp
"""

import logging
from collections.abc import Iterable, Iterator

from pstrain.arrays import Float32
from pstrain.cli import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import choice, count, integer, output, path, text
from pstrain.corpus import file_lists
from pstrain.errors import InputError, UsageError
from pstrain.formats.features import segment_dump
from pstrain.frontend import feature_store
from pstrain.programs.shared import features, parts

log = logging.getLogger(__name__)

# SphinxTrain uses these flags only with -segtype st or phn. They are accepted and ignored.
_INDEXED_DUMP_DEFAULTS = {
    **dict.fromkeys(["-moddeffn", "-ts2cbfn", "-dictfn", "-fdictfn"]),
    **dict.fromkeys(["-lsnfn", "-sentdir", "-sentext", "-segdir", "-mllrctlfn", "-mllrdir"]),
    "-segext": "v8_seg",
    "-cb2mllrfn": ".1cls.",
}
FLAGS = (
    Flag("-ctlfn", path, REQUIRED, "Control file that lists the utterances."),
    Flag("-segdmpfn", output, REQUIRED, "Dump to write."),
    Flag("-segtype", choice("all", "st", "phn"), "st", "Must be all: frames are not grouped."),
    Flag("-stride", count, "1", "Keep one frame in this many."),
    *features.FILE_FLAGS,
    *features.FLAGS,
    *parts.flags(nskip="0", runlen="-1"),
    Flag("-segdmpdirs", text, None, "Folders of an indexed dump.", NO_EFFECT),
    Flag("-cachesz", integer, "200", "Megabytes of features to cache.", NO_EFFECT),
    Flag("-segidxfn", text, None, "Index of a dump by -segtype st or phn.", REFUSED),
    Flag("-cntfn", text, None, "Counts for -segtype st or phn.", REFUSED),
    *(
        Flag(name, text, default, "For -segtype st and phn.", NO_EFFECT)
        for name, default in _INDEXED_DUMP_DEFAULTS.items()
    ),
)


def run(args: Arguments) -> None:
    if args.segtype != "all":
        raise UsageError(f"-segtype {args.segtype} is not supported; use -segtype all")
    vectors = features.feature_settings(args)
    listed = file_lists.read(args.ctlfn, None)
    entries = tuple(listed[number].entry for number in parts.selection(args).of(len(listed)))
    chunks = feature_store.chunks(entries, features.cepstrum_files(args), vectors)
    frames = _inner_frames(chunks, vectors.reach, args.stride)
    n_frame = segment_dump.write(args.segdmpfn, frames)
    log.info("Wrote %d frames to %s", n_frame, args.segdmpfn)


def _inner_frames(
    chunks: Iterable[feature_store.Chunk], edge: int, stride: int
) -> Iterator[Float32]:
    """Yield every `stride`th frame of each utterance, without the `edge` frames at either end.

    The stride continues across utterances: it does not restart with each one.
    """
    n_passed = 0
    for chunk in chunks:
        for entry, frames in chunk.utterances():
            if len(frames) < feature_store.FEWEST_FRAMES:
                log.warning("%s is skipped: it has only %d frames", entry.id, len(frames))
                continue
            inner = frames[edge : max(0, len(frames) - edge)]
            yield inner[-n_passed % stride :: stride]
            n_passed += len(inner)
    if not n_passed:
        raise InputError("the chosen utterances have no frames to dump")


main = Program("agg_seg", __doc__, FLAGS, run)
