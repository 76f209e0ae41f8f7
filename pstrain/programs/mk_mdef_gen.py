"""Write model definitions for base phones, for all triphones, or for those in transcripts.

The phones come from a list or from another model definition. One run can write any of four
outputs. -ocimdef has the base phones alone. -oalltphnmdef has every triphone that the
dictionaries can form, within and between words. -ountiedmdef has the triphones that the
transcripts use often enough. -ocountfn is a table of the counts.

Every state gets a separate senone. SIL and the phones that begin with + are fillers. A filler
has no triphones, and counts as SIL when it is the context of another phone.

Example:
    mk_mdef_gen -phnlstfn an4.phone -dictfn an4.dic -fdictfn an4.filler \\
        -lsnfn an4_train.transcription -ocimdef ci.mdef -ountiedmdef untied.mdef
"""

from pstrain import limits
from pstrain.cli import Arguments, Flag, Program
from pstrain.cli.kinds import boolean, index, output, path, whole
from pstrain.errors import UsageError
from pstrain.formats.model import mdef_table
from pstrain.formats.text import phone_list, transcript
from pstrain.storage import files
from pstrain.text import lexicon
from pstrain.trees import counting, inventory
from pstrain.trees.inventory import Inventory

FLAGS = (
    Flag("-phnlstfn", path, None, "List of base phones."),
    Flag("-triphnlstfn", path, None, "List of base phones and triphones; overrides -phnlstfn."),
    Flag(
        "-inCImdef",
        path,
        None,
        "Model definition from which to take the base phones, instead of from a list.",
    ),
    Flag("-inCDmdef", path, None, "Model definition that gives the phones and the triphones."),
    Flag("-dictfn", path, None, "Pronouncing dictionary."),
    Flag("-fdictfn", path, None, "Filler dictionary."),
    Flag("-lsnfn", path, None, "Transcripts in which to count triphones."),
    Flag("-ocimdef", output, None, "Model definition of the base phones, to write."),
    Flag("-oalltphnmdef", output, None, "Model definition of all triphones, to write."),
    Flag("-ountiedmdef", output, None, "Model definition of the counted triphones, to write."),
    Flag("-ocountfn", output, None, "Table of phone and triphone counts, to write."),
    Flag("-n_state_pm", whole(1, limits.STATES_PER_PHONE), "3", "Emitting states of each phone."),
    Flag("-minocc", index, "1", "Fewest occurrences of a triphone in -ountiedmdef."),
    Flag(
        "-maxtriphones", index, "100000", "Most triphones in -ountiedmdef. The rarest are dropped."
    ),
    Flag("-ignorewpos", boolean, "no", "Treat every triphone as being inside a word."),
    Flag("-multipron", boolean, "no", "Count the triphones of every pronunciation of each word."),
    Flag("-optsil", boolean, "no", "Also count the triphones that a pause between words makes."),
    Flag(
        "-decodercontexts",
        boolean,
        "no",
        "Count a one-phone word with SIL on its right, as PocketSphinx searches for it.",
    ),
    Flag("-tiestates", boolean, "no", "In -ocimdef, give all the states of a phone one senone."),
)


def run(args: Arguments) -> None:
    is_counting = args.ountiedmdef or args.ocountfn
    if not (is_counting or args.ocimdef or args.oalltphnmdef):
        raise UsageError("give -ocimdef, -oalltphnmdef, -ountiedmdef or -ocountfn")
    if is_counting:
        args.require("dictfn", "lsnfn", purpose="to count triphones")
    phones, triphones = _read_phones(args)
    if is_counting or (args.oalltphnmdef and triphones is None):
        args.require("dictfn", purpose="to list all triphones")
        words = lexicon.load(args.dictfn, args.fdictfn, phones.phones)
        if triphones is None:
            usable = [
                entry.phones for entry in words.entries.values() if entry.word not in words.unusable
            ]
            triphones = inventory.possible_triphones(phones, usable)
    with files.together():
        if args.ocimdef:
            base = phones.model([], args.n_state_pm, ties_states=args.tiestates)
            mdef_table.write(args.ocimdef, base, untied=True)
        if triphones is None:
            return
        if args.oalltphnmdef:
            mdef_table.write(
                args.oalltphnmdef, phones.model(triphones, args.n_state_pm), untied=True
            )
        if is_counting:
            _write_counted(args, phones, triphones, words)


def _read_phones(args: Arguments) -> tuple[Inventory, list[int] | None]:
    """Read the base phones, and any triphones, from a phone list or a model definition.

    The triphones are integers from `Inventory.key`. They are None unless -inCDmdef or -triphnlstfn
    is given.
    """
    model_path = args.inCDmdef or args.inCImdef
    list_path = args.triphnlstfn or args.phnlstfn
    if not (model_path or list_path):
        raise UsageError("give -phnlstfn, -triphnlstfn, -inCImdef or -inCDmdef")
    if list_path and not args.inCDmdef:
        names, listed = phone_list.read_with_triphones(list_path)
    if model_path:
        model = mdef_table.read(model_path)
        phones = inventory.from_model(model, model_path)
    else:
        phones = inventory.from_list(names, list_path)
    phones.ignore_position = args.ignorewpos
    if args.inCDmdef:
        return phones, inventory.triphones_of(phones, model)
    if args.triphnlstfn:
        return phones, inventory.listed_triphones(phones, listed, list_path)
    return phones, None


def _write_counted(
    args: Arguments, phones: Inventory, triphones: list[int], words: lexicon.Lexicon
) -> None:
    """Count the triphones in the transcripts, and write -ocountfn and -ountiedmdef."""
    texts = (line.words for line in transcript.read(args.lsnfn))
    readings = counting.Readings(args.multipron, args.optsil, args.decodercontexts)
    counts = counting.count(texts, words, phones, readings)
    if args.ocountfn:
        counting.write(args.ocountfn, counts, phones)
    if args.ountiedmdef:
        kept = counting.frequent(triphones, counts, args.minocc, args.maxtriphones)
        mdef_table.write(args.ountiedmdef, phones.model(kept, args.n_state_pm), untied=True)


main = Program("mk_mdef_gen", __doc__, FLAGS, run)
