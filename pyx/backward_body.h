/* The backward recursion, with one state in each lane. Only recursion_body.h includes this file. */

/* Add the contributions of one frame's far arcs (see recursion.h) to the betas, the gammas and
 * the transition counts. Only arcs that start in the states from `first` up to `end` are used. */
INLINE void ON_PATH(retreat_far)(const Recursion *r, Backward *b, const Cell *cells, int first,
                                 int end)
{
    for (int a = r->far_starts[first]; a < r->far_starts[end]; a++) {
        const FarArc *arc = &r->far_arcs[a];
        const double onward = arc->probability * b->next_betas[arc->target];
        const double xi = cells[arc->source - first].alpha * onward;
        if (!(xi > 0))
            continue;
        const int is_large = xi > b->least_arc;
        b->far_betas[arc->source] += onward;
        b->far_gammas[arc->target] += is_large ? xi : 0;
        b->transition_counts[arc->transition] += is_large || arc->is_exit ? xi : 0;
        b->n_arc += is_large;
    }
}

/* Do the work of Retreat (see recursion.h). count_all_paths in backward.pxi has the equations. */
static TARGET void ON_PATH(retreat)(const Recursion *r, Backward *b, int64_t t, int64_t last)
{
    static const Cell dead[WIDTH];
    const doubles least_arc = FILLED(b->least_arc), beam = FILLED(b->beam), zero = {0};
    const double *const self_loops = r->self_loops, *const onwards = r->onwards;
    /* A local copy, so that the compiler need not reload its pointers after every store. */
    const Backward own = *b;
    int lowest = own.lowest, lowest_yet = own.lowest_yet, end = own.end;
    doubles pruned_mass = {0};
    longs n_arc = {0}, n_survivor = {0};
    for (; t >= last; t--) {
        const Window window = r->windows[t];
        const int source = own.first_sources[lowest] & -WIDTH, stop = end;
        const int first = source > window.first ? source : window.first;
        const Cell *const cells = r->cells + (window.offset + first);
        float *const occupations = own.occupations + ((t + 1) & (BLOCK - 1));
        doubles carried = {0};
        ON_PATH(retreat_far)(r, b, cells, first, stop < window.end ? stop : window.end);
        lowest = stop, end = 0;
        for (int s = first; s < stop; s += WIDTH) {
            const Cell *const cell = s < window.end ? cells + (s - first) : dead;
            const doubles alpha = UNPAIRED(ROW(cell), ROW(cell + WIDTH / 2), 0);
            const doubles emissions = UNPAIRED(ROW(cell), ROW(cell + WIDTH / 2), 1);
            const doubles next = ROW(own.next_betas + s);
            const doubles staying = ROW(self_loops + s) * next;
            const doubles leaving = ROW(onwards + s) * FOLLOWING(next, ROW(own.next_betas + s + WIDTH));
            const doubles beta = staying + leaving + ROW(own.far_betas + s);
            const longs survives = alpha * beta > beam;
            ROW(own.next_betas + s) = ONLY(survives, beta * emissions);

            const doubles self_xi = alpha * staying, onward_xi = alpha * leaving;
            const longs stays = self_xi > least_arc, leaves = onward_xi > least_arc;
            const doubles gamma = ONLY(stays, self_xi) + SHIFTED(carried, ONLY(leaves, onward_xi))
                                  + ROW(own.far_gammas + s);
            carried = ONLY(leaves, onward_xi);
            for (int i = 0; i < WIDTH; i++)
                occupations[(s + i) * BLOCK] = (float)gamma[i];
            ROW(own.far_betas + s) = ROW(own.far_gammas + s) = zero;
            ROW(own.self_counts + s) += ONLY(stays, self_xi);
            ROW(own.onward_counts + s) += ONLY(onward_xi > ROW(own.least_onwards + s), onward_xi);

            n_arc -= stays + leaves;
            n_survivor -= survives;
            pruned_mass += ONLY(~survives & (alpha > 0), alpha * beta);
            const int bits = BITS(survives), survivor = s + __builtin_ctz(bits | 1 << WIDTH);
            lowest = bits && survivor < lowest ? survivor : lowest;
            end = bits ? s + WIDTH : end;
        }
        lowest_yet = lowest < lowest_yet ? lowest : lowest_yet;
    }
    b->lowest = lowest, b->lowest_yet = lowest_yet, b->end = end;
    for (int i = 0; i < WIDTH; i++)
        b->n_arc += n_arc[i], b->n_survivor += n_survivor[i], b->pruned_mass += pruned_mass[i];
}
