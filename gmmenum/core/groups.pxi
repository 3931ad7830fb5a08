# One group's part of the log-likelihood and its gradient.
#
# `add_people` is the definition. The pooled forms reach the same sum sooner: within a group, a class's
# log density relative to class 0 is linear in the row (when only means differ) or in the row's products.

cdef struct Workspace:
    vec* row
    vec* error
    vec* shares  # (n_classes,)
    vec* coefficients  # (n_classes, most_features)
    vec* sums  # (n_classes, most_features)
    vec* tiles
    vec* solutions  # room for every `Solved` in use
    vec* unit_errors
    vec* factors  # (n_classes, 2, q)
    int solution_size


cdef int build_workspace(Workspace* work, Arena arena, Model* model, Sample sample) except -1:
    cdef int width = sample.n_columns + sample.n_covariates + 1
    cdef int q = model.n_factors, per_class = max(width if sample.has_products else 0, q)
    cdef int table = model.n_classes * (sample.most_features + q * (q + 1)) + q * width
    work.solution_size = sample.n_columns + MOST_FACTORS
    work.row = arena.vectors(2 * width + model.n_classes * (1 + BLOCK) + 2 * table + per_class * width)
    work.error = work.row + width
    work.shares = work.error + width
    work.tiles = work.shares + model.n_classes
    work.coefficients = work.tiles + model.n_classes * BLOCK
    work.sums = work.coefficients + table
    work.unit_errors = work.sums + table
    work.solutions = arena.vectors((1 + model.n_classes * per_class) * work.solution_size)
    work.factors = arena.vectors(2 * model.n_classes * MOST_FACTORS)
    return 0


cdef inline Solved solution(Workspace* work, int index) noexcept nogil:
    cdef Solved solved
    solved.factors = work.solutions + index * work.solution_size
    solved.waves = solved.factors + MOST_FACTORS
    return solved


cdef inline void load_row(vec* row, real* values, int width) noexcept nogil:
    cdef int a
    for a in range(width):
        row[a] = splat(values[a])


cdef inline vec weigh_classes(Model* model, Workspace* work, Group* group, real* row, int q, int r) noexcept nogil:
    """One person's log sum_k exp(logit_k) density_k. Their posterior is left in `shares`."""
    cdef int k
    cdef Class* each
    cdef vec distance
    load_row(work.row, row, group.width)
    for k in range(model.n_classes):
        each = model.classes + k
        subtract_mean(model, each, group, work.row, work.error, q)
        distance = solve(each.covariance, group, work.error, solution(work, k), q, r)
        work.shares[k] = dot(each.logits, work.row + group.n_waves, model.n_covariates + 1)
        work.shares[k] -= splat(0.5) * (distance + each.covariance.log_determinant)
    return normalise(work.shares, model.n_classes)


cdef inline vec add_people(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    cdef int i, k
    cdef Class* each
    cdef Solved solved
    cdef vec total = splat(0)
    cdef vec* counts = work.sums
    clear(counts, model.n_classes)
    for i in range(group.n_people):
        total += weigh_classes(model, work, group, group.rows + i * group.width, q, r)
        for k in range(model.n_classes):
            each, solved = model.classes + k, solution(work, k)
            add_mean_gradient(model, each, group, solved, work.row, work.shares[k], q)
            add_distance_gradient(each.covariance, group, solved, solved, work.shares[k], r)
            add_logit_gradient(model, each, work.row + group.n_waves, work.shares[k])
            counts[k % model.n_covariances] += work.shares[k]
    for k in range(model.n_covariances):
        add_determinant_gradient(model.classes[k].covariance, group, counts[k], q, r)
    return total


cdef inline void add_logit_gradient(Model* model, Class* each, vec* predictors, vec weight) noexcept nogil:
    cdef int a
    for a in range(model.n_covariates + 1):
        each.logits[model.n_slots + a] += weight * predictors[a]


cdef inline vec add_first_class(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    """Sum class 0's log density over the whole group, from the summary rows."""
    cdef int i
    cdef Class* first = model.classes
    cdef Solved solved = solution(work, 0)
    cdef vec deviance = first.covariance.log_determinant * splat(group.n_people)
    for i in range(group.n_summary):
        load_row(work.row, group.summary + i * group.width, group.width)
        subtract_mean(model, first, group, work.row, work.error, q)
        deviance += solve(first.covariance, group, work.error, solved, q, r)
        add_mean_gradient(model, first, group, solved, work.row, splat(1), q)
        add_distance_gradient(first.covariance, group, solved, solved, splat(1), r)
    add_determinant_gradient(first.covariance, group, splat(group.n_people), q, r)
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
            coefficients[n_waves + j] += each.logits[j]
        coefficients[width - 1] -= splat(0.5) * distance

    total = softmax_sums(group.rows, group.n_people, width, model.n_classes - 1, work.coefficients, work.sums, work.tiles)

    for k in range(1, model.n_classes):
        each, gap, sums = model.classes + k, solution(work, k), work.sums + (k - 1) * width
        subtract_mean(model, each, group, sums, work.error, q)
        solve(first.covariance, group, work.error, pooled, q, r)
        add_logit_gradient(model, each, sums + n_waves, splat(1))
        add_mean_gradient(model, first, group, gap, sums, splat(-1), q)
        for a in range(q):
            each.means[model.n_slots + a] += pooled.factors[a]
            first.means[model.n_slots + a] -= pooled.factors[a]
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
    cdef int n_products = width * (width + 1) // 2
    cdef Class* each
    cdef Solved unit, pooled = solution(work, 0)
    cdef vec* coefficients
    cdef vec* sums
    cdef vec total
    clear(work.row, width)
    for k in range(model.n_classes):
        each, coefficients = model.classes + k, work.coefficients + k * n_products
        for b in range(width):
            unit = solution(work, 1 + k * width + b)
            work.row[b] = splat(1)
            subtract_mean(model, each, group, work.row, work.unit_errors + b * n_waves, q)
            work.row[b] = splat(0)
            solve(each.covariance, group, work.unit_errors + b * n_waves, unit, q, r)
            for a in range(b + 1):
                total = unit.waves[a] if a < n_waves else dot(work.unit_errors + a * n_waves, unit.waves, n_waves)
                coefficients[pair(a, b, width)] = total * splat(-0.5 if a == b else -1.0)
        for a in range(n_waves, width):
            coefficients[pair(a, width - 1, width)] += each.logits[a - n_waves]
        coefficients[n_products - 1] -= splat(0.5) * each.covariance.log_determinant
        if k:
            for a in range(n_products):
                coefficients[a] -= work.coefficients[a]

    total = softmax_sums(
        group.products, group.n_people, n_products, model.n_classes - 1,
        work.coefficients + n_products, work.sums + n_products, work.tiles,
    )

    # Class 0 was credited with everyone, and gives back what its rivals took.
    clear(work.sums, n_products)
    for k in range(model.n_classes - 1, -1, -1):
        each, sums = model.classes + k, work.sums + k * n_products
        if k:
            for a in range(n_products):
                work.sums[a] -= sums[a]
        for a in range(width):
            for b in range(width):
                work.row[b] = sums[pair(a, b, width)]
            unit = solution(work, 1 + k * width + a)
            subtract_mean(model, each, group, work.row, work.error, q)
            solve(each.covariance, group, work.error, pooled, q, r)
            add_mean_gradient(model, each, group, unit, work.row, splat(1), q)
            add_distance_gradient(each.covariance, group, unit, pooled, splat(1), r)
        add_logit_gradient(model, each, work.row + n_waves, splat(1))
        add_determinant_gradient(each.covariance, group, sums[n_products - 1], q, r)
    return total


cdef vec add_priors(Model* model, Workspace* work, real* predictors, int n_rows, int copies) noexcept nogil:
    """Subtract log sum_k exp(logit_k) for rows of (covariates, 1) that each stand for `copies` people."""
    cdef int a, k, width = model.n_covariates + 1
    cdef vec total
    if model.n_classes == 1:
        return splat(0)
    for k in range(1, model.n_classes):
        for a in range(width):
            work.coefficients[(k - 1) * width + a] = model.classes[k].logits[a]
    total = softmax_sums(predictors, n_rows, width, model.n_classes - 1, work.coefficients, work.sums, work.tiles)
    for k in range(1, model.n_classes):
        add_logit_gradient(model, model.classes + k, work.sums + (k - 1) * width, splat(-copies))
    return total * splat(-copies)
