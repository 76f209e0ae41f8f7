"""The neural phoneme embedder. All but `symbols` and `health` need the extra neural."""
