"""Sizes past which input is refused. docs/limits.md states them for users."""

TEXT_FILE_BYTES = 2**31
LINE_CHARACTERS = 1_000_000
ID_PART_BYTES = 200  # each part of an id must fit in a file name
TITLE_LINES = 50  # a table's header is among the first so many
GUESSED_LETTERS = 100  # in a word whose pronunciation is guessed
YAML_BYTES = 2**20
YAML_VALUES = 100_000  # counting what each alias stands for
YAML_DEPTH = 32
ARCHIVE_BYTES = 2**32  # once unpacked
ARCHIVE_FILES = 100_000

TRAINING_SECONDS = 60  # a longer recording is first cut
RECORDING_SECONDS = 24 * 3600  # for work that reads a part at a time
UTTERANCE_SECONDS = 2 * 3600  # this and the next two are for what is read whole
UTTERANCE_FRAMES = 200 * UTTERANCE_SECONDS
AUDIO_SAMPLES = 2**30  # over all channels
SAMPLE_RATE = 768_000
FFT_SIZE = 2**15
FILTERS = 512
PAGE_SECONDS = 3600  # an hour of audio makes a web page of about 100 MB

MODEL_VALUES = 2**30  # in one parameter file
SENONES = 10_000_000  # an untied model has several for every triphone
PHONES = 10_000
CLUSTERED_PHONES = 400  # the deepest tree of so many stays within the recursion limit
QUESTIONS = 100_000
STATES_PER_PHONE = 32
STREAMS = 64
THREADS = 1024

# PocketSphinx loads nothing larger.
DECODER_PHONES = 255
DECODER_SENONES = 32_766
DECODER_SEQUENCES = 65_535  # distinct rows of senones among the phones and triphones
DECODER_STATES_PER_PHONE = 5
DECODER_NGRAM_ORDER = 5

# Grammars and keyword lists. docs/grammars.md states these too.
GRAMMAR_ARCS = 1_000_000  # a few lines of rules can expand to any size
GRAMMAR_DEPTH = 50  # levels of nested brackets; this keeps the parser within Python's stack
KEYWORD_PRONUNCIATIONS = 1000  # of one phrase; the decoder searches for each separately
