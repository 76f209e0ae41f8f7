"""The numbers of Gaussians that a mixture of a continuous model can have.

They are not in settings.py, because that module imports pydantic, which is slow. The command line
needs these numbers as soon as it starts.
"""

MIXTURE_SIZES = (1, 2, 4, 8, 16, 32)  # training doubles the number at each stage
