# A pooled form for classes that differ only in their growth means and covariance.
#
# Take curves V that span the loadings and are orthogonal under class 0's Sigma^-1. A person's error is V t and a
# remainder that has the same distribution in every class. So a rival's log density ratio is a quadratic in the q
# factor scores t, however many waves there are.

cdef struct Basis:
    vec inverse_norms[MOST_FACTORS]  # 1 / (V_a' Sigma_0^-1 V_a)
    vec* curves  # V', (q, n_waves)


cdef inline Solved solved_curve(Workspace* work, int k, int a, int q) noexcept nogil:
    """Class k's `solve` of V_a."""
    return solution(work, 1 + k * q + a)


cdef inline bint find_basis(Model* model, Workspace* work, Group* group, Basis* basis, int q, int r) noexcept nogil:
    """By Gram and Schmidt. False when, in any lane, these waves can hardly tell the growth factors apart."""
    cdef int j, a, b, n_waves = group.n_waves
    cdef vec* curve
    cdef vec overlap, removed, norm
    for a in range(q):
        curve, removed = basis.curves + a * n_waves, splat(0)
        for j in range(n_waves):
            curve[j] = group.loadings[j * q + a]
        for b in range(a):
            overlap = solved_curve(work, 0, b, q).factors[a] * basis.inverse_norms[b]
            removed += overlap * solved_curve(work, 0, b, q).factors[a]
            for j in range(n_waves):
                curve[j] -= overlap * basis.curves[b * n_waves + j]
        norm = solve(model.classes.covariance, group, curve, solved_curve(work, 0, a, q), q, r)
        basis.inverse_norms[a] = splat(1) / norm
        if any_above(removed * basis.inverse_norms[a], 1e3 if sizeof(real) == 4 else 1e5):
            return False
    return True


cdef inline void find_quadratic_logits(
    Group* group, real* rows, int count, vec* coefficients, vec* scores, vec* logits, int q
) noexcept nogil:
    """A rival's logits: linear in the covariates, plus t' A t / 2 + b' t. `scores` is (q, BLOCK)."""
    cdef vec upper[MOST_FACTORS * (MOST_FACTORS + 1)]
    cdef vec linear[TILE]
    cdef vec logit, slope
    cdef int i, a, b, tile, width = group.width, n_predictors = width - group.n_measures
    for a in range(q):
        for b in range(a, q + 1):
            upper[a * (q + 1) + b] = coefficients[n_predictors + a * (q + 1) + b] * splat(LOG2_E / (1 + (a == b)))
    rows += group.n_measures
    for tile in range(count // TILE):
        find_logits(rows + tile * TILE * width, TILE, width, n_predictors, coefficients, linear)
        for i in range(TILE):
            logit = linear[i]
            for a in range(q):
                slope = upper[a * (q + 1) + q]
                for b in range(a, q):
                    slope += upper[a * (q + 1) + b] * scores[b * BLOCK + i]
                logit += slope * scores[a * BLOCK + i]
            logits[i] = logit
        scores += TILE
        logits += TILE


cdef inline void add_moments(
    vec* form, vec* scores, vec* terms, vec* totals, vec* slopes, vec* moments, int count, bint first, int q
) noexcept nogil:
    """Add each person's posterior times t (t', 1) to the upper triangle of `moments`, and times A t + b to `slopes`."""
    cdef vec sums[MOST_FACTORS * (MOST_FACTORS + 1)]
    cdef vec weighted[MOST_FACTORS]
    cdef vec posterior, slope
    cdef int i, a, b
    for a in range(q * (q + 1)):
        sums[a] = splat(0)
    for i in range(count):
        posterior = terms[i] * totals[i]
        for a in range(q):
            weighted[a] = posterior * scores[a * BLOCK + i]
            sums[a * (q + 1) + q] += weighted[a]
            for b in range(a + 1):
                sums[b * (q + 1) + a] += weighted[b] * scores[a * BLOCK + i]
        for a in range(q):
            slope = posterior * form[a * (q + 1) + q] if first else slopes[a * BLOCK + i] + posterior * form[a * (q + 1) + q]
            for b in range(q):
                slope += form[min(a, b) * (q + 1) + max(a, b)] * weighted[b]
            slopes[a * BLOCK + i] = slope
    for a in range(q):
        for b in range(a, q + 1):
            moments[a * (q + 1) + b] += sums[a * (q + 1) + b]


cdef inline vec score_sums_of_shape(
    Group* group, int n_rivals, vec* coefficients, vec* sums, vec* terms, int q
) noexcept nogil:
    cdef Product evidence
    cdef vec totals[BLOCK]
    cdef vec scores[MOST_FACTORS * BLOCK]
    cdef vec slopes[MOST_FACTORS * BLOCK]
    cdef int width = group.width, n_predictors = width - group.n_measures, n_people = group.n_people
    cdef int a, k, at, count, size = n_predictors + q * (q + 1)
    cdef real* rows = group.rows
    cdef real* weights = group.weights
    start_product(&evidence)
    clear(sums, q * width + n_rivals * size)
    while n_people > 0:
        count = whole_tiles(n_people)
        for a in range(q):
            find_logits(rows, count, width, width, coefficients + a * width, scores + a * BLOCK)
        for k in range(n_rivals):
            find_quadratic_logits(group, rows, count, coefficients + q * width + k * size, scores, terms + k * BLOCK, q)
        find_posteriors(terms, n_people, n_rivals, totals, &evidence, weights)
        for k in range(n_rivals):
            at = q * width + k * size
            add_weighted(rows + group.n_measures, count, width, n_predictors, terms + k * BLOCK, totals, sums + at)
            at += n_predictors
            add_moments(coefficients + at, scores, terms + k * BLOCK, totals, slopes, sums + at, count, k == 0, q)
        for a in range(q):
            add_weighted(rows, count, width, width, slopes + a * BLOCK, NULL, sums + a * width)
        rows += BLOCK * width
        weights += BLOCK if weights else 0
        n_people -= BLOCK
    return log_of(&evidence)


cdef vec score_sums(Group* group, int n_rivals, vec* coefficients, vec* sums, vec* scratch, int q) noexcept nogil:
    """As `softmax_sums`. `coefficients` holds q projections of a row onto t, and then for each rival the logit's
    coefficients on (covariates, 1), in powers of two, and (A, b), (q, q + 1).

    `sums` receives, in the same places: the rows weighted by the sum's derivative in each score, each rival's
    posterior sums of (covariates, 1), and its moments of t.
    """
    if q == 2:
        return score_sums_of_shape(group, n_rivals, coefficients, sums, scratch, 2)
    if q == 3:
        return score_sums_of_shape(group, n_rivals, coefficients, sums, scratch, 3)
    return score_sums_of_shape(group, n_rivals, coefficients, sums, scratch, q)


cdef inline void find_centre(Model* model, Workspace* work, Basis* basis, int k, vec* centre, int q) noexcept nogil:
    """The mean of t in class k."""
    cdef int a, b
    for a in range(q):
        centre[a] = splat(0)
        for b in range(q):
            centre[a] += solved_curve(work, 0, a, q).factors[b] * (model.classes[k].means[b] - model.classes.means[b])
        centre[a] *= basis.inverse_norms[a]


cdef inline void set_rival(
    Model* model, Workspace* work, Group* group, Basis* basis, int k, vec* logit, int q, int r
) noexcept nogil:
    """In class k, t has precision R = V' Sigma_k^-1 V. So A = R_0 - R, and b = R centre."""
    cdef vec centre[MOST_FACTORS]
    cdef int a, b, n_waves = group.n_waves, n_covariates = model.n_covariates
    cdef Class* each = model.classes + k
    cdef vec* form = logit + n_covariates + 1
    cdef vec precision, deviance = each.covariance.log_determinant - model.classes.covariance.log_determinant
    find_centre(model, work, basis, k, centre, q)
    for a in range(q):
        solve(each.covariance, group, basis.curves + a * n_waves, solved_curve(work, k, a, q), q, r)
        form[q] = splat(0)
        for b in range(q):
            precision = dot(solved_curve(work, k, a, q).waves, basis.curves + b * n_waves, n_waves)
            form[b] = -precision
            form[q] += precision * centre[b]
        form[a] += splat(1) / basis.inverse_norms[a]
        deviance += form[q] * centre[a]
        form += q + 1
    for a in range(n_covariates):
        logit[a] = each.logits[a] * LOG2_E
    logit[n_covariates] = (each.logits[n_covariates] - splat(0.5) * deviance) * LOG2_E


cdef inline void add_rival_gradient(
    Model* model, Workspace* work, Group* group, Basis* basis, int k, vec* sums, int q, int r
) noexcept nogil:
    """Class k takes from class 0 its part of the derivatives of the density of t."""
    cdef vec centre[MOST_FACTORS]
    cdef vec offset[MOST_FACTORS]
    cdef Class* first = model.classes
    cdef Class* each = first + k
    cdef Solved curve
    cdef vec* moments = sums + model.n_covariates + 1
    cdef vec moment, count = sums[model.n_covariates]
    cdef int a, b
    find_centre(model, work, basis, k, centre, q)
    add_logit_gradient(model, each, sums, splat(1))
    add_determinant_gradient(each.covariance, group, count, q, r)
    for a in range(q):
        offset[a] = moments[a * (q + 1) + q] - count * centre[a]
        for b in range(q):
            each.means[model.n_full + b] += offset[a] * solved_curve(work, k, a, q).factors[b]
            first.means[model.n_full + b] -= offset[a] * solved_curve(work, k, a, q).factors[b]
    for a in range(q):
        curve = solved_curve(work, k, a, q)
        for b in range(a, q):
            moment = moments[a * (q + 1) + b] - centre[a] * moments[b * (q + 1) + q] - offset[a] * centre[b]
            moment *= splat(1 if a == b else 2)
            add_distance_gradient(each.covariance, group, curve, solved_curve(work, k, b, q), moment, r)


cdef inline vec add_factor_rivals(Model* model, Workspace* work, Group* group, Basis* basis, int q, int r) noexcept nogil:
    cdef int j, a, b, k, width = group.width, n_waves = group.n_waves
    cdef int n_predictors = model.n_covariates + 1, size = n_predictors + q * (q + 1)
    cdef Class* first = model.classes
    cdef Solved curve, remainder = solution(work, 0)
    cdef vec* taken = work.sums + q * width  # by the first rival, and later by them all
    cdef vec* weighted_rows
    cdef vec total, score, moment
    for a in range(q):
        project(model, group, solved_curve(work, 0, a, q), work.coefficients + a * width, q)
        for j in range(width):
            work.coefficients[a * width + j] *= basis.inverse_norms[a]
    for k in range(1, model.n_classes):
        set_rival(model, work, group, basis, k, work.coefficients + q * width + (k - 1) * size, q, r)

    total = score_sums(group, model.n_classes - 1, work.coefficients, work.sums, work.tiles, q)

    for k in range(1, model.n_classes):
        add_rival_gradient(model, work, group, basis, k, taken + (k - 1) * size, q, r)
        for j in range(size if k > 1 else 0):
            taken[j] += taken[(k - 1) * size + j]
    add_determinant_gradient(first.covariance, group, -taken[n_predictors - 1], q, r)
    for a in range(q):
        curve, weighted_rows = solved_curve(work, 0, a, q), work.sums + a * width
        for b in range(a, q):
            moment = taken[n_predictors + a * (q + 1) + b] * splat(-1 if a == b else -2)
            add_distance_gradient(first.covariance, group, curve, solved_curve(work, 0, b, q), moment, r)
        # The scores themselves move with the shared parameters.
        add_mean_gradient(model, first, group, curve, weighted_rows, -basis.inverse_norms[a], q)
        subtract_mean(model, first, group, weighted_rows, work.error, q)
        for b in range(q):
            score = dot(work.coefficients + b * width, weighted_rows, width)
            for j in range(n_waves):
                work.error[j] -= score * basis.curves[b * n_waves + j]
        solve(first.covariance, group, work.error, remainder, q, r)
        add_distance_gradient(first.covariance, group, curve, remainder, splat(-2) * basis.inverse_norms[a], r)
    return total
