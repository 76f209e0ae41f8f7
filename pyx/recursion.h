/* The forward recursion over the band of live states, a state in each lane. See forward.pxi. */
#ifndef PSTRAIN_RECURSION_H
#define PSTRAIN_RECURSION_H

#include "mixtures.h"

enum { WIDEST = 4 };           /* states in a vector. Arrays by state have twice that spare */
enum { UNSCORED = INT32_MAX }; /* the exponents of a state that has no emissions yet */

/* A senone's probabilities for a block, as mantissa * 2^exponent. */
typedef struct {
    float mantissas[BLOCK];
    int32_t exponents[BLOCK];
} Emission;

/* An arc that is neither a self-loop nor the first that leads to the next state. */
typedef struct {
    double probability;
    int32_t source, target;
} FarArc;

/* The states of one frame. State s has the cell `offset + s`, whose alpha is 0 if it is dead. */
typedef struct {
    int64_t offset;
    int64_t exponent; /* of the power of two that scales the frame */
    int32_t first, end;
} Band;

typedef struct {
    double alpha;
    double emission; /* b[t, state], scaled */
} Cell;

typedef struct {
    /* By state: */
    double *self_loops, *onwards;
    int32_t *far_starts;       /* into far_arcs */
    const Emission **emissions;
    double *predicted;         /* the next frame's alpha, before it is multiplied by b */
    double *scratch;

    FarArc *far_arcs;
    Band *bands;               /* by frame */
    Cell *cells;
    int64_t n_cell, max_cells, n_live;
    int32_t first, end;        /* `predicted` is 0 outside these states */
} Recursion;

#undef PATH_BODY
#define PATH_BODY "recursion_body.h"
#include "each_path.h"

/* Run frames from t to at most `end`, within one block. Return the frame reached, which is early
 * if a live state is unscored or the cells are full, or -1 if no state survives. */
typedef int64_t (*Advance)(Recursion *, int64_t t, int64_t end, double beam, int best_path);
static const Advance ADVANCE[] = EACH_PATH(advance);

#endif
