/* Data for the forward and backward recursions, whose vector code has one HMM state in each
 * lane. forward.pxi and backward.pxi give the equations, and define alpha, beta, gamma and b. */
#ifndef PSTRAIN_RECURSION_H
#define PSTRAIN_RECURSION_H

#include "mixtures.h"

/* The most states in a vector. Arrays with an entry for each state have at least twice this many
 * spare entries. */
enum { WIDEST = 4 };
/* The exponent that marks a state whose emissions are not computed. */
enum { UNSCORED = INT32_MAX };

/* A senone's likelihood for each frame of a block, as mantissa * 2^exponent. */
typedef struct {
    float mantissas[BLOCK];
    int32_t exponents[BLOCK];
} Emission;

/* The vector code handles two arcs of each state: its self-loop, and its first arc to the next
 * state (the onward arc). Any other arc is a far arc, and is handled one at a time. */
typedef struct {
    double probability;
    int32_t source, target;
    /* Its index in the transition counts, and whether it leaves its phone. */
    int32_t transition, is_exit;
} FarArc;

/* The range of states, from `first` up to `end`, that the trellis stores for one frame. State s
 * is in cell `offset + s`. Its alpha is 0 if it was pruned. */
typedef struct {
    int64_t offset;
    int64_t exponent; /* the frame's probabilities were divided by 2^exponent */
    int32_t first, end;
} Window;

typedef struct {
    double alpha;
    double emission; /* b[t, state], scaled */
} Cell;

/* The state of the forward recursion. */
typedef struct {
    /* These arrays have an entry for each state. */
    double *self_loops, *onwards;
    int32_t *far_starts;       /* the index of the state's first arc in far_arcs */
    const Emission **emissions;
    double *predicted;         /* the next frame's alpha, before it is multiplied by b */
    double *scratch;

    FarArc *far_arcs;
    Window *windows;               /* one for each frame */
    Cell *cells;
    int64_t n_cell, max_cells, n_live;
    int32_t first, end;        /* `predicted` is 0 outside these states */
} Recursion;

/* The state of the backward recursion. */
typedef struct {
    /* These arrays have an entry for each state. */
    double *next_betas;             /* b[t+1] beta[t+1], or 0 if the state was pruned */
    double *far_betas, *far_gammas; /* what far arcs add to beta[t] and to gamma[t+1] */
    double *self_counts, *onward_counts;
    double *least_onwards;          /* the posterior above which the onward arc is counted */
    int32_t *first_sources;         /* the lowest state with an arc to this state or beyond */
    float *occupations;             /* (n_state, BLOCK): gamma for the frames of one block */

    double *transition_counts;
    double beam, least_arc, pruned_mass;
    int64_t n_survivor, n_arc;
    int32_t lowest, end;            /* `next_betas` is 0 outside these states */
    int32_t lowest_yet;             /* the lowest state that has survived in any frame so far */
} Backward;

#undef PATH_BODY
#define PATH_BODY "recursion_body.h"
#include "each_path.h"

/* Run the forward recursion from frame t up to `end`, within one block, and return the frame
 * reached. It stops early if a live state has no emissions yet, or if `cells` is full. The
 * caller then supplies what is missing. Return -1 if no state survives. */
typedef int64_t (*Advance)(Recursion *, int64_t t, int64_t end, double beam, int best_path);
static const Advance ADVANCE[] = EACH_PATH(advance);

/* Run the backward recursion from frame t down to `last`. The step for each frame writes the
 * occupations of the frame after it. */
typedef void (*Retreat)(const Recursion *, Backward *, int64_t t, int64_t last);
static const Retreat RETREAT[] = EACH_PATH(retreat);

#endif
