"""Turn samples into cepstra: window, FFT, mel filters, noise removal, logarithm and transform."""

from libc.stdint cimport int16_t, int32_t, int64_t

import numpy as np


cdef extern from "cepstra.h" nogil:
    ctypedef struct Plan:
        int shift, width, n_fft, n_filter, n_out, remove_dc, remove_noise
        float alpha
        const float *window
        const float *roots
        const int32_t *places
        const int32_t *spans
        const float *filters
        const float *transform

    ctypedef struct Job:
        const int16_t *whole
        const float *real
        int64_t n_sample, n_frame
        float *out
        float *levels

    ctypedef int64_t (*Analyse)(const Plan *, const Job *) noexcept nogil
    const Analyse analyse_on[]
    int vector_path()

ctypedef fused sample:
    int16_t
    float


cdef class Analyser:
    """Computes cepstra for one configuration of the front end. Threads may share an instance.

    `shift` is the number of samples between frames, and `alpha` is the pre-emphasis coefficient.
    `transform` turns the log energies of the mel `filters` into the output, as a DCT does.
    """

    cdef Plan plan
    cdef const float[::1] window, roots
    cdef const int32_t[::1] places
    cdef const int32_t[:, ::1] spans
    cdef const float[:, ::1] filters, transform

    def __cinit__(self,
                  const float[::1] window,        # (width)
                  const float[:, ::1] filters,    # (n_filter, n_fft / 2)
                  const float[:, ::1] transform,  # (n_out, n_filter)
                  int shift, float alpha, bint remove_dc, bint remove_noise):
        n_filter, n_bin = filters.shape[0], filters.shape[1]
        if n_bin < 2 or n_bin & (n_bin - 1) or not 0 < shift <= window.shape[0] <= 2 * n_bin:
            raise ValueError("need shift <= width <= n_fft, and n_fft a power of two")
        if not n_filter or not transform.shape[0] or transform.shape[1] != n_filter:
            raise ValueError("filters and transform disagree in shape")
        # The FFT leaves its bins in bit-reversed order.
        places = np.zeros(1, np.int32)
        while len(places) < n_bin:
            places = np.concatenate([2 * places, 2 * places + 1])
        used = np.asarray(filters) != 0
        # The range of FFT bins in which each filter is not zero.
        spans = np.column_stack([used.argmax(1), n_bin - used[:, ::-1].argmax(1)])
        roots = np.exp(-1j * np.pi * np.arange(2 * n_bin) / n_bin).astype(np.complex64)
        self.window, self.filters, self.transform = window, filters, transform
        self.places, self.spans = places, spans.astype(np.int32)
        self.roots = roots.view(np.float32)
        self.plan = Plan(
            shift=shift, width=window.shape[0], n_fft=2 * n_bin, n_filter=n_filter,
            n_out=transform.shape[0], remove_dc=remove_dc, remove_noise=remove_noise, alpha=alpha,
            window=&self.window[0], roots=&self.roots[0], places=&self.places[0],
            spans=&self.spans[0, 0], filters=&self.filters[0, 0], transform=&self.transform[0, 0],
        )

    def analyse(self,
                const sample[::1] samples,
                float[:, ::1] out,           # (n_frame, n_out), written
                float[:, ::1] levels=None):  # (n_frame, 2), written
        """Write the cepstra of `samples` to `out`. Return the number of frames with zero energy.

        If `levels` is given, it gets two values for each frame. One is the highest signal-to-noise
        ratio in any filter. The other is the power above the noise, summed over all filters.
        """
        cdef Job job = Job(NULL, NULL, samples.shape[0], out.shape[0], &out[0, 0], NULL)
        cdef int path = vector_path()
        cdef int64_t n_silent
        if out.shape[1] != self.plan.n_out:
            raise ValueError("out and transform disagree in shape")
        if levels is not None:
            if (levels.shape[0], levels.shape[1]) != (out.shape[0], 2):
                raise ValueError("out and levels disagree in shape")
            job.levels = &levels[0, 0]
        if sample is float:
            job.real = &samples[0]
        else:
            job.whole = &samples[0]
        with nogil:
            n_silent = analyse_on[path](&self.plan, &job)
        if n_silent < 0:
            raise MemoryError
        return n_silent
