# Fast paths for normal classes, which reach the sum of `add_people` sooner.
#
# Within a group, a class's log density relative to class 0 is linear in a person's row when only means differ, and
# otherwise linear in the row's products. factor_scores.pxi has a third form.

cdef inline vec add_first_class(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    """Sum class 0's log density over the whole group, from the summary rows."""
    cdef int i
    cdef Class* first = model.classes
    cdef Solved solved = solution(work, 0)
    cdef vec deviance = first.covariance.log_determinant * splat(group.size)
    for i in range(group.n_summary):
        load_row(work.row, group.summary + i * group.width, group.width)
        subtract_mean(model, first, group, work.row, work.error, q)
        deviance += solve(first.covariance, group, work.error, solved, q, r)
        add_mean_gradient(model, first, group, solved, work.row, splat(1), q)
        add_distance_gradient(first.covariance, group, solved, solved, splat(1), r)
    add_determinant_gradient(first.covariance, group, splat(group.size), q, r)
    return splat(-0.5) * deviance


cdef inline vec solve_gap(Model* model, Workspace* work, Group* group, int k, Solved gap, int q, int r) noexcept nogil:
    """For gap = mean_k - mean_0."""
    cdef vec factors[MOST_FACTORS]
    cdef int a
    for a in range(q):
        factors[a] = model.classes[k].means[a] - model.classes.means[a]
    return solve_curve(model.classes.covariance, work, group, factors, q, gap, q, r)


cdef inline void add_gap_gradient(Model* model, Group* group, int k, Solved solved, vec weight, int q) noexcept nogil:
    """Add the derivatives of weight * solved' gap."""
    cdef Class* first = model.classes
    cdef int a
    for a in range(q):
        first[k].means[model.n_full + a] += weight * solved.factors[a]
        first.means[model.n_full + a] -= weight * solved.factors[a]
    if model.has_scores:
        add_time_score_gradient(first.covariance, group, solved.waves, weight * (first[k].means[1] - first.means[1]))


cdef inline void add_ratio_gradient(
    Model* model, Workspace* work, Group* group, int k, Solved gap, vec* sums, int q, int r
) noexcept nogil:
    """Add the derivatives of gap' Sigma^-1 (y - mean_0 - gap / 2), given the weighted sum of the rows."""
    cdef Class* first = model.classes
    cdef Solved pooled = solution(work, 0)
    subtract_mean(model, first + k, group, sums, work.error, q)
    solve(first.covariance, group, work.error, pooled, q, r)
    add_mean_gradient(model, first, group, gap, sums, splat(-1), q)
    add_gap_gradient(model, group, k, pooled, splat(1), q)
    add_distance_gradient(first.covariance, group, gap, pooled, splat(-2), r)
    add_distance_gradient(first.covariance, group, gap, gap, -sums[group.width - 1], r)


cdef inline vec add_linear_rivals(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    """The log density ratio is gap' Sigma^-1 (y - mean_0 - gap / 2)."""
    cdef int j, k, width = group.width
    cdef vec* coefficients
    cdef vec distance, total
    for k in range(1, model.n_classes):
        coefficients, distance = work.coefficients + (k - 1) * width, solve_gap(model, work, group, k, solution(work, k), q, r)
        project(model, group, solution(work, k), coefficients, q)
        for j in range(model.n_covariates + 1):
            coefficients[group.n_measures + j] += model.classes[k].logits[j]
        coefficients[width - 1] -= splat(0.5) * distance
    total = softmax_sums(
        group.rows, group.weights, group.n_people, width, model.n_classes - 1, work.coefficients, work.sums, work.tiles
    )
    for k in range(1, model.n_classes):
        add_logit_gradient(model, model.classes + k, work.sums + (k - 1) * width + group.n_measures, splat(1))
        add_ratio_gradient(model, work, group, k, solution(work, k), work.sums + (k - 1) * width, q, r)
    return total


cdef inline int pair(int a, int b, int width) noexcept nogil:
    """Where the product of a row's entries a and b lies among its products."""
    if a > b:
        a, b = b, a
    return a * width - a * (a + 1) // 2 + b


cdef inline void find_quadratic_form(
    Model* model, Workspace* work, Group* group, Class* each, int units, vec* coefficients, int q, int r
) noexcept nogil:
    """A class's error is J row, so minus half its distance is -1/2 row' (J' Sigma^-1 J) row.

    The solutions from index `units` on receive Sigma^-1 J.
    """
    cdef int a, b, width = group.width, n_waves = group.n_waves
    cdef Solved unit
    cdef vec total
    clear(work.row, width)
    for b in range(width):
        unit = solution(work, units + b)
        work.row[b] = splat(1)
        subtract_mean(model, each, group, work.row, work.unit_errors + b * n_waves, q)
        work.row[b] = splat(0)
        solve(each.covariance, group, work.unit_errors + b * n_waves, unit, q, r)
        for a in range(b + 1):
            total = unit.waves[a] if a < n_waves else dot(work.unit_errors + a * n_waves, unit.waves, n_waves)
            coefficients[pair(a, b, width)] = total * splat(-0.5 if a == b else -1.0)


cdef inline void add_form_gradient(
    Model* model, Workspace* work, Group* group, Class* each, int units, vec* sums, int q, int r
) noexcept nogil:
    """Given the weighted sums of the products. It leaves the weighted sum of the rows in `work.row`."""
    cdef int a, b
    cdef Solved pooled = solution(work, 0)
    for a in range(group.width):
        for b in range(group.width):
            work.row[b] = sums[pair(a, b, group.width)]
        subtract_mean(model, each, group, work.row, work.error, q)
        solve(each.covariance, group, work.error, pooled, q, r)
        add_mean_gradient(model, each, group, solution(work, units + a), work.row, splat(1), q)
        add_distance_gradient(each.covariance, group, solution(work, units + a), pooled, splat(1), r)


cdef inline vec add_quadratic_rivals(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    cdef int a, k, width = group.width, n_pairs = n_products(group)
    cdef Class* each
    cdef vec* coefficients
    cdef vec* sums
    cdef vec total
    for k in range(model.n_classes):
        each, coefficients = model.classes + k, work.coefficients + k * n_pairs
        find_quadratic_form(model, work, group, each, 1 + k * width, coefficients, q, r)
        for a in range(group.n_measures, width):
            coefficients[pair(a, width - 1, width)] += each.logits[a - group.n_measures]
        coefficients[n_pairs - 1] -= splat(0.5) * each.covariance.log_determinant
        for a in range(n_pairs if k else 0):
            coefficients[a] -= work.coefficients[a]

    total = softmax_sums(
        group.products, group.weights, group.n_people, n_pairs, model.n_classes - 1,
        work.coefficients + n_pairs, work.sums + n_pairs, work.tiles,
    )

    # Class 0 was credited with everyone, and gives back what its rivals took.
    clear(work.sums, n_pairs)
    for k in range(model.n_classes - 1, -1, -1):
        each, sums = model.classes + k, work.sums + k * n_pairs
        for a in range(n_pairs if k else 0):
            work.sums[a] -= sums[a]
        add_form_gradient(model, work, group, each, 1 + k * width, sums, q, r)
        add_logit_gradient(model, each, work.row + group.n_measures, splat(1))
        add_determinant_gradient(each.covariance, group, sums[n_pairs - 1], q, r)
    return total
