"""The sample rate, output symbols and other constants of the neural phoneme embedder.

Importing this module does not load torch. An embedder's output symbols are <blank> and <unk>,
followed by its phones.
"""

RATE = 16_000  # samples per second, as the pretrained encoders need
FRAME_MS = 20  # the encoders' frame step
FRAME_SAMPLES = RATE * FRAME_MS // 1000
WINDOW_SAMPLES = 400  # from which both kinds of encoder compute a frame of their input

# The blank symbol of CTC (connectionist temporal classification) also labels silence and noise.
# No training frame is labelled <unk>, so an embedder that outputs it has failed.
SPECIAL = ("<blank>", "<unk>")
BLANK, UNKNOWN = range(len(SPECIAL))
UNLABELLED = -100  # the label of a frame that the frame loss ignores

DEFAULT_ENCODER = "openai/whisper-small"
WARM_UP_EPOCHS = 2  # these first epochs use only the frame loss, without CTC
