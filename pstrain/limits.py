"""Sizes past which input is refused. docs/limits.md states them for users."""

LINE_CHARACTERS = 1_000_000
TEXT_FILE_BYTES = 2**31
UTTERANCE_SECONDS = 2 * 3600
UTTERANCE_FRAMES = 200 * UTTERANCE_SECONDS
AUDIO_SAMPLES = 2**30  # in one recording, over all its channels
SAMPLE_RATE = 768_000
FFT_SIZE = 2**15
FILTERS = 512
MODEL_VALUES = 2**30  # in one parameter file
SENONES = 10_000_000  # an untied model has several for every triphone
STATES_PER_PHONE = 32
STREAMS = 64
THREADS = 1024

# PocketSphinx loads nothing larger.
DECODER_PHONES = 255
DECODER_SENONES = 32_766
DECODER_STATES_PER_PHONE = 5
