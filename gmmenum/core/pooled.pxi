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


cdef inline vec add_linear_rivals(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    """With gap = mean_k - mean_0, the log density ratio is gap' Sigma^-1 (y - mean_0 - gap / 2)."""
    cdef int j, a, k, width = group.width, n_waves = group.n_waves, n_covariates = model.n_covariates
    cdef Class* first = model.classes
    cdef Class* each
    cdef Solved gap, pooled = solution(work, 0)
    cdef vec* coefficients
    cdef vec* sums
    cdef vec distance, total
    for k in range(1, model.n_classes):
        each, gap, coefficients = model.classes + k, solution(work, k), work.coefficients + (k - 1) * width
        for j in range(n_waves):
            total = splat(0)
            for a in range(q):
                total += (each.means[a] - first.means[a]) * group.loadings[j * q + a]
            work.error[j] = total
        distance = solve(first.covariance, group, work.error, gap, q, r)
        project(model, group, gap, coefficients, q)
        for j in range(n_covariates + 1):
            coefficients[group.n_measures + j] += each.logits[j]
        coefficients[width - 1] -= splat(0.5) * distance

    total = softmax_sums(
        group.rows, group.weights, group.n_people, width, model.n_classes - 1, work.coefficients, work.sums, work.tiles
    )

    for k in range(1, model.n_classes):
        each, gap, sums = model.classes + k, solution(work, k), work.sums + (k - 1) * width
        subtract_mean(model, each, group, sums, work.error, q)
        solve(first.covariance, group, work.error, pooled, q, r)
        add_logit_gradient(model, each, sums + group.n_measures, splat(1))
        add_mean_gradient(model, first, group, gap, sums, splat(-1), q)
        for a in range(q):
            each.means[model.n_full + a] += pooled.factors[a]
            first.means[model.n_full + a] -= pooled.factors[a]
        if model.has_scores:
            add_time_score_gradient(first.covariance, group, pooled.waves, each.means[1] - first.means[1])
        add_distance_gradient(first.covariance, group, gap, pooled, splat(-2), r)
        add_distance_gradient(first.covariance, group, gap, gap, -sums[width - 1], r)
    return total


cdef inline int pair(int a, int b, int width) noexcept nogil:
    """Where the product of a row's entries a and b lies among its products."""
    if a > b:
        a, b = b, a
    return a * width - a * (a + 1) // 2 + b


cdef inline vec add_quadratic_rivals(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    """A class's error is J row, so its log density is -1/2 row' (J' Sigma^-1 J) row and a constant."""
    cdef int a, b, k, width = group.width, n_waves = group.n_waves
    cdef int n_pairs = n_products(group)
    cdef Class* each
    cdef Solved unit, pooled = solution(work, 0)
    cdef vec* coefficients
    cdef vec* sums
    cdef vec total
    clear(work.row, width)
    for k in range(model.n_classes):
        each, coefficients = model.classes + k, work.coefficients + k * n_pairs
        for b in range(width):
            unit = solution(work, 1 + k * width + b)
            work.row[b] = splat(1)
            subtract_mean(model, each, group, work.row, work.unit_errors + b * n_waves, q)
            work.row[b] = splat(0)
            solve(each.covariance, group, work.unit_errors + b * n_waves, unit, q, r)
            for a in range(b + 1):
                total = unit.waves[a] if a < n_waves else dot(work.unit_errors + a * n_waves, unit.waves, n_waves)
                coefficients[pair(a, b, width)] = total * splat(-0.5 if a == b else -1.0)
        for a in range(group.n_measures, width):
            coefficients[pair(a, width - 1, width)] += each.logits[a - group.n_measures]
        coefficients[n_pairs - 1] -= splat(0.5) * each.covariance.log_determinant
        if k:
            for a in range(n_pairs):
                coefficients[a] -= work.coefficients[a]

    total = softmax_sums(
        group.products, group.weights, group.n_people, n_pairs, model.n_classes - 1,
        work.coefficients + n_pairs, work.sums + n_pairs, work.tiles,
    )

    # Class 0 was credited with everyone, and gives back what its rivals took.
    clear(work.sums, n_pairs)
    for k in range(model.n_classes - 1, -1, -1):
        each, sums = model.classes + k, work.sums + k * n_pairs
        if k:
            for a in range(n_pairs):
                work.sums[a] -= sums[a]
        for a in range(width):
            for b in range(width):
                work.row[b] = sums[pair(a, b, width)]
            unit = solution(work, 1 + k * width + a)
            subtract_mean(model, each, group, work.row, work.error, q)
            solve(each.covariance, group, work.error, pooled, q, r)
            add_mean_gradient(model, each, group, unit, work.row, splat(1), q)
            add_distance_gradient(each.covariance, group, unit, pooled, splat(1), r)
        add_logit_gradient(model, each, work.row + group.n_measures, splat(1))
        add_determinant_gradient(each.covariance, group, sums[n_pairs - 1], q, r)
    return total
