"""One module for each console script: flag table, read, call, write."""

import os

# Our own threads do the parallel work. BLAS threads would slow start-up, and would make the
# rounding depend on the number of cores. This must precede the first import of numpy.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
