"""The numbers of Gaussians that a mixture of a continuous model can have.

They are not in settings.py, because the command line lists them and must not load pydantic.
"""

MIXTURE_SIZES = (1, 2, 4, 8, 16, 32)  # training doubles the number at each stage
