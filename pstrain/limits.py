"""The largest inputs that pstrain accepts. docs/limits.md states these limits for users."""

# Text files and archives.
TEXT_FILE_BYTES = 2**31
LINE_CHARACTERS = 1_000_000
ID_PART_BYTES = 200  # between the slashes of an id; each such part must fit in a file name
TITLE_LINES = 50  # a table's header must be within this many lines from the top
GUESSED_LETTERS = 100  # in a word whose pronunciation is guessed
YAML_BYTES = 2**20
YAML_VALUES = 100_000  # after aliases are expanded
YAML_DEPTH = 32  # levels of nesting
ARCHIVE_BYTES = 2**32  # after unpacking
ARCHIVE_FILES = 100_000

# Audio and the front end.
TRAINING_SECONDS = 60  # a longer recording is cut into segments before training
RECORDING_SECONDS = 24 * 3600  # for a recording that is read in blocks
UTTERANCE_SECONDS = 2 * 3600  # for audio that is read into memory at once
UTTERANCE_FRAMES = 200 * UTTERANCE_SECONDS  # this allows twice the usual frame rate
AUDIO_SAMPLES = 2**30  # in memory at once, counting all the channels
SAMPLE_RATE = 768_000  # Hz
FFT_SIZE = 2**15  # points
FILTERS = 512  # mel filters
REQUEST_SECONDS = 600  # of audio in one call of `PronunciationScorer.score`
REQUEST_CHARACTERS = 20_000  # of text in such a call
PAGE_SECONDS = 3600  # of audio in one web page; an hour makes a page of about 100 MB

# Models.
MODEL_VALUES = 2**30  # in one parameter file
SENONES = 10_000_000  # so large because an untied model has several for every triphone
PHONES = 10_000
CLUSTERED_PHONES = 400  # for making questions; more could pass Python's recursion limit
MAPPED_PHONES = 1000  # foreign phones; each gets its own copy of a phone of the model
QUESTIONS = 100_000  # for the decision trees
STATES_PER_PHONE = 32
STREAMS = 64  # feature streams
TEMPERATURE = 4  # a hotter model needs smaller mixture weights than PocketSphinx accepts

THREADS = 1024

# The limits of PocketSphinx, which cannot load a larger model.
DECODER_PHONES = 255
DECODER_SENONES = 32_766
DECODER_SEQUENCES = 65_535  # distinct sequences of senones, over all the phones and triphones
DECODER_STATES_PER_PHONE = 5
DECODER_FRAME_VALUES = 255  # the length of a frame is kept in one byte
DECODER_NGRAM_ORDER = 5

# Grammars and keyword lists. These limits are stated in docs/grammars.md instead.
GRAMMAR_ARCS = 1_000_000  # a few lines of rules can expand to any size
GRAMMAR_DEPTH = 50  # levels of nested brackets; this keeps the parser within Python's stack
KEYWORD_PRONUNCIATIONS = 1000  # of one phrase; the decoder searches for each separately
