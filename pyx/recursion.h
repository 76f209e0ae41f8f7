/* The recursions over the live states, a state in each lane. See forward.pxi and backward.pxi. */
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
    int32_t transition, is_exit; /* its place among the counts, and whether it leaves its phone */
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

typedef struct {
    /* By state: */
    double *next_betas;             /* b[t+1] beta[t+1], or 0 if the state was pruned */
    double *far_betas, *far_gammas; /* what far arcs add to beta[t] and to gamma[t+1] */
    double *self_counts, *onward_counts;
    double *least_onwards;          /* the posterior above which the onward arc is counted */
    int32_t *first_sources;         /* no earlier state leads to this one, or past it */
    float *occupations;             /* (n_state, BLOCK): gamma for the frames of one block */

    double *transition_counts;
    double beam, least_arc, pruned_mass;
    int64_t n_survivor, n_arc;
    int32_t lowest, end;            /* `next_betas` is 0 outside these states */
    int32_t lowest_yet;             /* of the survivors of any frame so far */
} Backward;

#undef PATH_BODY
#define PATH_BODY "recursion_body.h"
#include "each_path.h"

/* Run frames from t to at most `end`, within one block. Return the frame reached, which is early
 * if a live state is unscored or the cells are full, or -1 if no state survives. */
typedef int64_t (*Advance)(Recursion *, int64_t t, int64_t end, double beam, int best_path);
static const Advance ADVANCE[] = EACH_PATH(advance);

/* Run frames from t down to `last`. Each gives the occupations of the frame after it. */
typedef void (*Retreat)(const Recursion *, Backward *, int64_t t, int64_t last);
static const Retreat RETREAT[] = EACH_PATH(retreat);

#endif
