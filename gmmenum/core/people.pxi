# The definition of the likelihood for continuous outcomes, person by person. docs/methods.md derives the gradient.

cdef inline Solved solved_skewness(Model* model, Workspace* work, int k) noexcept nogil:
    return solution(work, model.n_classes + k % model.n_covariances)


cdef inline Solved solved_gap(Model* model, Workspace* work, int k) noexcept nogil:
    return solution(work, 2 * model.n_classes + k)


cdef inline vec solve_curve(
    Covariance* cov, Workspace* work, Group* group, vec* factors, int count, Solved out, int q, int r
) noexcept nogil:
    cdef int j
    for j in range(group.n_waves):
        work.error[j] = dot(group.loadings + j * q, factors, count)
    return solve(cov, group, work.error, out, q, r)


cdef inline vec add_people(
    Model* model, Workspace* work, Group* group, bint gradient, bint has_tails, bint has_skew, int q, int r
) noexcept nogil:
    """The weighted sum of log sum_k exp(logit_k) density_k. The last person's posteriors are left in `work`."""
    cdef int i, j, k, n_classes = model.n_classes, size = q + group.n_waves
    cdef Class* each
    cdef Solved solved, first = solution(work, 0), other
    cdef Density* densities = <Density*>work.tiles
    cdef vec* predictors = work.row + group.n_measures
    cdef vec* gaps = work.factors  # (n_classes, q + 1): from class 0's means, and that gap's own distance
    cdef vec* counts = work.sums
    cdef vec* by_spread = counts + n_classes
    cdef vec* shrinks = by_spread + n_classes
    cdef vec total = splat(0), one = splat(1), first_distance = one, distance = one, lean, posterior, step
    # Then one solve serves every class, since Sigma^-1 (e - gap) = Sigma^-1 e - Sigma^-1 gap.
    cdef bint shared = model.only_means_differ and group.n_people > 1
    clear(counts, 2 * n_classes)
    for k in range(1, n_classes if shared else 0):
        for j in range(q):
            gaps[k * (q + 1) + j] = model.classes[k].means[j] - model.classes.means[j]
        gaps[k * (q + 1) + q] = solve_curve(
            model.classes.covariance, work, group, gaps + k * (q + 1), q, solved_gap(model, work, k), q, r
        )
    for k in range(n_classes if has_skew else 0):
        each = model.classes + k
        if k < model.n_covariances:
            distance = solve_curve(each.covariance, work, group, each.family, r, solved_skewness(model, work, k), q, r)
        shrinks[k] = one / square_root(one + distance)

    for i in range(group.n_people):
        load_row(work.row, group.rows + i * group.width, group.width)
        for k in range(n_classes):
            each, solved = model.classes + k, solution(work, k)
            if shared and k:
                other = solved_gap(model, work, k)
                for j in range(size):
                    solved.factors[j] = first.factors[j] - other.factors[j]
                distance = first_distance - splat(2) * dot(first.factors, gaps + k * (q + 1), q) + gaps[k * (q + 1) + q]
                distance = larger(distance, splat(0))
            else:
                subtract_mean(model, each, group, work.row, work.error, q)
                first_distance = distance = solve(each.covariance, group, work.error, solved, q, r)
            lean = dot(solved.factors, each.family, r) if has_skew else one
            skew_t_density(each, group.n_waves, distance, lean, shrinks[k], has_tails, has_skew, densities + k)
            work.posteriors[k] = densities[k].log - splat(0.5) * each.covariance.log_determinant
            work.posteriors[k] += dot(each.logits, predictors, model.n_covariates + 1)
        total += normalise(work.posteriors, n_classes) * weight_of(group, i)

        for k in range(n_classes if gradient else 0):
            each, solved, posterior = model.classes + k, solution(work, k), work.posteriors[k] * weight_of(group, i)
            add_logit_gradient(model, each, predictors, posterior)
            counts[k] += posterior
            if has_tails:
                each.d_table[TAIL] += posterior * densities[k].by_tail
            if has_skew:
                # Completing the square leaves a normal class's gradient, and a part that all people share.
                other, step = solved_skewness(model, work, k), densities[k].by_lean / densities[k].precision
                for j in range(size):
                    solved.factors[j] -= step * other.factors[j]
                by_spread[k] += posterior * (splat(2) * densities[k].by_spread + step * densities[k].by_lean)
                add_skewness_gradient(model, each, group, solved, posterior * densities[k].by_lean, r)
            posterior *= densities[k].precision
            add_mean_gradient(model, each, group, solved, work.row, posterior, q)
            add_distance_gradient(each.covariance, group, solved, solved, posterior, r)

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
