"""The parts of bin/benchmark."""
