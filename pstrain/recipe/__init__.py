"""The stages of training, and the runner that resumes them."""
