# The definition of the likelihood for continuous outcomes, person by person. docs/architecture.md derives the gradient.

cdef inline Solved solved_skewness(Model* model, Workspace* work, int k) noexcept nogil:
    return solution(work, k if model.n_covariances > 1 else 0)


cdef inline Solved solved_error(Model* model, Workspace* work, int person, int k) noexcept nogil:
    return solution(work, (1 + person) * model.n_classes + k)


cdef inline vec solve_curve(
    Covariance* cov, Workspace* work, Group* group, vec* factors, int count, Solved out, int q, int r
) noexcept nogil:
    cdef int j
    for j in range(group.n_waves):
        work.error[j] = dot(group.loadings + j * q, factors, count)
    return solve(cov, group, work.error, out, q, r)


cdef struct Member:
    # One person in one class.
    vec distance, lean, posterior
    Density density


cdef inline void find_distances(
    Model* model, Workspace* work, Group* group, int person, Member* members, bint has_skew, int q, int r
) noexcept nogil:
    cdef int k
    cdef vec* row = work.row + person * group.width
    cdef Solved solved
    for k in range(model.n_classes):
        solved = solved_error(model, work, person, k)
        subtract_mean(model, model.classes + k, group, row, work.error, q)
        members[k].distance = solve(model.classes[k].covariance, group, work.error, solved, q, r)
        if has_skew:
            members[k].lean = dot(solved.factors, model.classes[k].family, r)
        members[k].posterior = dot(model.classes[k].logits, row + group.n_measures, model.n_covariates + 1)
        members[k].posterior -= splat(0.5) * model.classes[k].covariance.log_determinant


cdef inline void add_member_gradient(
    Model* model, Class* each, Group* group, vec* row, Member* member, Solved solved, Solved skewness, vec* by_spread,
    bint has_tails, bint has_skew, int q, int r,
) noexcept nogil:
    cdef int j
    cdef vec step, posterior = member.posterior
    cdef Density* density = &member.density
    add_logit_gradient(model, each, row + group.n_measures, posterior)
    if has_tails:
        each.d_table[TAIL] += posterior * density.by_tail
    if has_skew:
        # Completing the square leaves a normal class's gradient, and a part that all people share.
        step = density.by_lean / density.precision
        for j in range(q + group.n_waves):
            solved.factors[j] -= step * skewness.factors[j]
        by_spread[0] += posterior * (splat(2) * density.by_spread + step * density.by_lean)
        add_skewness_gradient(model, each, group, solved, posterior * density.by_lean, r)
    add_mean_gradient(model, each, group, solved, row, posterior * density.precision, q)
    add_distance_gradient(each.covariance, group, solved, solved, posterior * density.precision, r)


cdef inline vec add_people(
    Model* model, Workspace* work, Group* group, bint gradient, bint has_tails, bint has_skew, int q, int r
) noexcept nogil:
    """The weighted sum of log sum_k exp(logit_k) density_k. The last person's posteriors are left in `work`."""
    cdef int i, k, tile, first, count, n_classes = model.n_classes
    cdef Class* each
    cdef Solved other
    cdef Member* members = <Member*>work.tiles
    cdef Member* member
    cdef vec* counts = work.sums
    cdef vec* by_spread = counts + n_classes
    cdef vec* shrinks = by_spread + n_classes
    cdef vec total = splat(0), one = splat(1), spread = one
    clear(counts, 2 * n_classes)
    for k in range(n_classes if has_skew else 0):
        each = model.classes + k
        if k < model.n_covariances:
            spread = solve_curve(each.covariance, work, group, each.family, r, solved_skewness(model, work, k), q, r)
        shrinks[k] = one / square_root(one + spread)

    # Each step runs over a few people before the next begins, which hides the latency of its operations.
    for tile in range((group.n_people + HALF_TILE - 1) // HALF_TILE):
        first = tile * HALF_TILE
        count = min(group.n_people - first, HALF_TILE)
        load_row(work.row, group.rows + first * group.width, count * group.width)
        for i in range(count):
            find_distances(model, work, group, i, members + i * n_classes, has_skew, q, r)
        for k in range(n_classes):
            for i in range(count):
                member = members + i * n_classes + k
                skew_t_density(
                    model.classes + k, group.n_waves, member.distance, member.lean, shrinks[k], has_tails, has_skew,
                    &member.density,
                )
        for i in range(count):
            member = members + i * n_classes
            for k in range(n_classes):
                work.posteriors[k] = member[k].posterior + member[k].density.log
            total += normalise(work.posteriors, n_classes) * weight_of(group, first + i)
            for k in range(n_classes):
                member[k].posterior = work.posteriors[k] * weight_of(group, first + i)
                counts[k] += member[k].posterior
        for i in range(count if gradient else 0):
            for k in range(n_classes):
                add_member_gradient(
                    model, model.classes + k, group, work.row + i * group.width, members + i * n_classes + k,
                    solved_error(model, work, i, k), solved_skewness(model, work, k), by_spread + k,
                    has_tails, has_skew, q, r,
                )

    for k in range(n_classes - 1 if gradient else -1, -1, -1):
        each, other = model.classes + k, solved_skewness(model, work, k)
        if k >= model.n_covariances:
            counts[0] += counts[k]
            by_spread[0] += by_spread[k]
            continue
        add_determinant_gradient(each.covariance, group, counts[k], q, r)
        if has_skew:
            add_skewness_gradient(model, each, group, other, by_spread[k], r)
            add_distance_gradient(each.covariance, group, other, other, -by_spread[k], r)
    return total


cdef inline void add_skewness_gradient(
    Model* model, Class* each, Group* group, Solved solved, vec weight, int r
) noexcept nogil:
    """Add the derivatives of weight * solved' Lambda delta."""
    cdef int a
    for a in range(r):
        each.family[model.n_full + a] += weight * solved.factors[a]
    if model.has_scores and r > 1:
        add_time_score_gradient(each.covariance, group, solved.waves, weight * each.family[1])
