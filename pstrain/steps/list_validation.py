"""Validate a corpus in SphinxTrain's format before training.

Such a corpus has a file list, a transcription, a dictionary, a filler dictionary and a phone list.
The validator continues after an error, so that the user sees all the errors at once.
"""

from collections.abc import Callable, Container, Sequence
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import CorpusFiles, ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.corpus.validation import Validation, Validator
from pstrain.errors import InputError, Kind, as_input_error, some_of
from pstrain.formats.text import control, dictionary, phone_list, transcript
from pstrain.formats.text.control import ControlEntry
from pstrain.formats.text.dictionary import Entry
from pstrain.formats.text.transcript import END, START
from pstrain.reporting.faults import summarise
from pstrain.steps import model_size
from pstrain.steps.model_size import Advice, ModelSize
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import Words


def unspoken_notices(
    phones: Sequence[str], spoken: Container[str], path: Path, words: Sequence[str]
) -> list[str]:
    """Return a warning about phones that never occur in the training speech, or an empty list.

    `phones` is the phone set, read from the file `path`, and `spoken` has the phones that do occur.
    `words` are the dictionary words that contain a phone which never occurs.
    """
    unspoken = [phone for phone in phones if phone not in spoken]
    affected = f"; this affects {some_of(words)}" if words else ""
    notice = f"{path}: never spoken, so left untrained: {some_of(unspoken, 20)}{affected}"
    return [notice] if unspoken else []


class ListValidator(Validator):
    """Validates the files of a SphinxTrain corpus, its cepstra, and the size of the model.

    After `check`, `listed` holds the utterances as they were read, and `tidy` holds them with the
    corrections that training needs.
    """

    def __init__(self, corpus: CorpusFiles, advice: Advice, skip_unknown: bool) -> None:
        """With `skip_unknown`, drop utterances with out-of-vocabulary words instead of failing."""
        super().__init__()
        self.corpus = corpus
        self.advice = advice
        self.skip_unknown = skip_unknown
        self.listed: list[ListedUtterance] = []
        self.tidy: list[ListedUtterance] = []
        self.n_frames: dict[ControlEntry, int] = {}

    def check(
        self, count_frames: Callable[[ControlEntry], int], size: ModelSize, frame_rate: float
    ) -> Validation:
        """Run every check of the corpus, and return the errors and warnings.

        `count_frames` takes an entry of the file list, and returns the number of frames in its
        cepstrum file. `size` is the size of the model to train. `frame_rate` is in frames per
        second.
        """
        corpus = self.corpus
        faults = self.faults
        phones: Sequence[str] = ()
        lines: list[transcript.Line] = []
        with faults.collecting():
            phones = phone_list.read(corpus.phones)
            self.check_phones(phones, corpus.phones)
            faults.add(*model_size.tree_name_faults(phones, corpus.phones))
        lexicon = self._read_lexicon(phones)
        with faults.collecting():
            lines = transcript.read(corpus.transcription)
            cause = f"has no id; a line should read: {START} SOME WORDS {END} (id)"
            faults.add(
                *(
                    InputError(cause, corpus.transcription, line.number, kind=Kind.NO_ID)
                    for line in lines
                    if not line.id
                )
            )
        with faults.collecting():
            self.listed = list(file_lists.read(corpus.fileids, corpus.transcription))
        with faults.collecting():
            entries = [utterance.entry for utterance in self.listed] or control.read(corpus.fileids)
            self._check_features(entries, count_frames)
        if lexicon and lines:
            self._check_text(lines, lexicon, phones)
        faults.add(*model_size.decoder_faults(size, len(phones), f"lower {self.advice.senones}"))
        if lexicon and not faults:
            self._check_size(size, lexicon, phones, frame_rate)
        return self.finish()

    def _read_lexicon(self, phones: Sequence[str]) -> Lexicon | None:
        """Read and check the main and the filler dictionary. Return None if one is unreadable."""
        hash_is_phone = any(phone.startswith("#") for phone in phones)
        dictionaries = []
        for path in self.corpus.dictionary, self.corpus.fillers:
            with self.faults.collecting():
                dictionaries.append(self._read_entries(path, hash_is_phone))
        if len(dictionaries) < 2:
            return None
        lexicon = Lexicon(dictionaries[0], dictionaries[1], phones or None)
        self.check_lexicon(lexicon, lexicon.entries, self.corpus.fillers)
        return lexicon

    def _read_entries(self, path: Path, hash_is_phone: bool) -> list[Entry]:
        """Return the entries of a dictionary, and record an error for each word without phones."""
        with self.faults.collecting():
            return dictionary.read(path, hash_is_phone=hash_is_phone)
        # The reader raised an error at the first word without phones, and that error is recorded.
        # The other checks need the rest of the file, so parse it again, more tolerantly.
        entries = []
        for number, line in files.read_lines(path):
            word, *phones = line.split(" #")[0].split()
            if not word.startswith(("#", ";;")):
                entries.append(Entry(word, tuple(phones), path, number))
        without_phones = [entry for entry in entries if not entry.phones]
        for entry in without_phones[1:]:
            self.faults.add(
                InputError(f"{entry.word} has no phones", path, entry.line, kind=Kind.NO_PHONES)
            )
        return entries

    def _check_features(
        self, entries: Sequence[ControlEntry], count_frames: Callable[[ControlEntry], int]
    ) -> None:
        """Count the frames of each utterance, and report unreadable or empty cepstra."""
        path = self.corpus.fileids
        empty = []
        for entry in entries:
            try:
                n_frame = count_frames(entry)
            except (InputError, OSError) as error:
                fault = as_input_error(error)
                self.faults.add(InputError(str(fault), path, entry.line, kind=fault.kind))
                continue
            end = n_frame if entry.last is None else min(n_frame, entry.last + 1)
            self.n_frames[entry] = max(0, end - entry.first)
            if end <= entry.first:
                empty.append(
                    InputError(
                        f"{entry.id} has no frames, and is skipped",
                        path,
                        entry.line,
                        kind=Kind.NO_FRAMES,
                    )
                )
        if empty and any(self.n_frames.values()):
            self.notice(summarise(empty))

    def _check_text(
        self, lines: Sequence[transcript.Line], lexicon: Lexicon, phones: Sequence[str]
    ) -> None:
        """Check the transcripts against the dictionary, and store corrected ones in `self.tidy`."""
        path = self.corpus.transcription
        utterances = [
            Utterance(line.id or "", None, " ".join(line.words), path, line.number)
            for line in lines
        ]
        texts = self.check_words(utterances, lexicon, phones, strict=True)
        if self.unknown:
            self._report_unknown(lexicon)
        self._tidy({line.number: words for line, words in zip(lines, texts, strict=True)})
        if lexicon.respelt:
            self.notice(f"{path}: {lexicon.respellings()}")
        if self.faults:
            return
        n_skipped = len(self.listed) - len(self.tidy)
        if n_skipped:
            cause = f"{n_skipped} of {len(self.listed)} utterances are skipped for unknown words"
            if self.tidy:
                self.notice(InputError(cause, path))
            else:
                self.faults.add(InputError(cause, path))
        words = [word for word in self.result.untrained_words if word not in lexicon.unusable]
        self.result.notices += unspoken_notices(
            phones, self.spoken_phones, self.corpus.phones, words
        )

    def _report_unknown(self, lexicon: Lexicon) -> None:
        """Report all the out-of-vocabulary words in one warning or one error."""
        first, *others = self.unknown
        cause = f"{lexicon.explain_unknown(first.word)}; uses: {first.count}"
        if others:
            examples = some_of([f"{word.word} (line {word.line})" for word in others])
            cause += f"; {len(self.unknown)} words in all, with {examples}"
        if self.skip_unknown:
            self.notice(InputError(cause, first.path, first.line))
        else:
            self.faults.add(
                InputError(f"{cause}; {self.advice.unknown_words}", first.path, first.line)
            )

    def _tidy(self, by_line: dict[int, Words]) -> None:
        """Fill `self.tidy` with the utterances in the form that training needs.

        Words get the dictionary's spelling, and missing sentence markers are added. Utterances with
        out-of-vocabulary words are dropped. `by_line` has the words of each transcript, by line
        number.
        """
        unmarked = []
        for entry, _, line in self.listed:
            words, unknown = by_line[line]
            if unknown:
                continue
            marked = words
            if words[:1] != (START,):
                marked = (START, *marked)
            if words[-1:] != (END,):
                marked = (*marked, END)
            self.tidy.append(ListedUtterance(entry, marked, line))
            if marked != words:
                unmarked.append(line)
        if unmarked and not self.faults.has(Kind.NO_BASE_ENTRY):
            cause = f"{START} or {END} is missing, and is added for training"
            self.notice(
                summarise([InputError(cause, self.corpus.transcription, n) for n in unmarked])
            )

    def _check_size(
        self, size: ModelSize, lexicon: Lexicon, phones: Sequence[str], frame_rate: float
    ) -> None:
        """Check the lengths of the utterances, the number of triphones and the amount of speech."""
        spoken = ((entry.id, self.n_frames[entry], words) for entry, words, _ in self.tidy)
        self.faults.add(*model_size.length_faults(spoken, lexicon, size))
        if size.n_senone:
            path = self.corpus.dictionary
            self.faults.add(
                *model_size.triphone_faults(lexicon, phones, size.n_state, path, self.advice)
            )
        if not self.faults:
            self.result.notices += model_size.scarcity_warnings(
                size, len(phones), sum(self.n_frames.values()), frame_rate, self.advice
            )
