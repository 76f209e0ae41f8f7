"""What holds of every embedder: its rate, its frames, and the symbols before its phones."""

RATE = 16_000
FRAME_MS = 20
FRAME_SAMPLES = RATE * FRAME_MS // 1000

# The blank of CTC also stands for silences and noises. No frame is ever labelled unknown.
SPECIAL = ("<blank>", "<unk>")
BLANK, UNKNOWN = range(len(SPECIAL))
UNLABELLED = -100  # for a frame that takes no part in the frame loss

DEFAULT_ENCODER = "openai/whisper-small"
WARM_UP_EPOCHS = 2  # of frame loss alone
