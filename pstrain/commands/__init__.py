"""The two drivers: sphinxtrain and pstrain."""

import pstrain.programs  # noqa: F401 (it limits BLAS threads before numpy loads)
