"""From audio to cepstra, and from cepstra to features."""
