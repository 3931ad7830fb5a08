# A class's mean, and its derivatives. All are linear in `row`, which may therefore be a weighted sum of rows.

cdef inline vec factor_mean(Model* model, Class* each, vec* predictors, int a) noexcept nogil:
    cdef int n_covariates = model.n_covariates
    return each.means[a] * predictors[n_covariates] + dot(each.effects + a * n_covariates, predictors, n_covariates)


cdef inline void subtract_mean(Model* model, Class* each, Group* group, vec* row, vec* error, int q) noexcept nogil:
    """error = outcomes - mean."""
    cdef vec factors[MOST_FACTORS]
    cdef vec value
    cdef int j, a, n_covariates = model.n_covariates, n_waves = group.n_waves
    cdef vec* predictors = row + group.n_measures
    cdef vec* loadings = group.loadings
    for a in range(q):
        factors[a] = factor_mean(model, each, predictors, a)
    for j in range(n_waves):
        value = row[j]
        for a in range(q):
            value -= factors[a] * loadings[j * q + a]
        error[j] = value
    for j in range(n_waves if each.direct else 0):
        error[j] -= dot(each.direct + group.waves[j] * (n_covariates + 1), predictors, n_covariates + 1)
    for a in range(model.n_varying):
        for j in range(n_waves):
            error[j] -= each.varying[a * model.n_columns + group.waves[j]] * row[(a + 1) * n_waves + j]


cdef inline void project(Model* model, Group* group, Solved solved, vec* coefficients, int q) noexcept nogil:
    """The coefficients on a row that give solved' (outcomes - class 0's mean)."""
    cdef int j, a, n_covariates = model.n_covariates, n_waves = group.n_waves
    cdef Class* first = model.classes
    cdef vec total
    for j in range(n_waves):
        coefficients[j] = solved.waves[j]
        for a in range(model.n_varying):
            coefficients[(a + 1) * n_waves + j] = -solved.waves[j] * first.varying[a * model.n_columns + group.waves[j]]
    coefficients += group.n_measures
    for j in range(n_covariates):
        total = splat(0)
        for a in range(q):
            total -= solved.factors[a] * first.effects[a * n_covariates + j]
        coefficients[j] = total
    coefficients[n_covariates] = -dot(solved.factors, first.means, q)
    for a in range(n_covariates + 1 if first.direct else 0):
        total = coefficients[a]
        for j in range(n_waves):
            total -= solved.waves[j] * first.direct[group.waves[j] * (n_covariates + 1) + a]
        coefficients[a] = total


cdef inline void add_factor_gradient(
    Model* model, Class* each, vec* score, vec* predictors, vec weight, int q
) noexcept nogil:
    cdef int j, a, n_covariates = model.n_covariates, shift = model.n_full
    cdef vec value
    for a in range(q):
        value = weight * score[a]
        each.means[shift + a] += value * predictors[n_covariates]
        for j in range(n_covariates):
            each.effects[shift + a * n_covariates + j] += value * predictors[j]


cdef inline void add_mean_gradient(
    Model* model, Class* each, Group* group, Solved solved, vec* row, vec weight, int q
) noexcept nogil:
    """Add the derivatives of weight * solved' mean(row)."""
    cdef int j, a, n_covariates = model.n_covariates, n_waves = group.n_waves, shift = model.n_full
    cdef vec* predictors = row + group.n_measures
    cdef vec* slopes
    cdef vec value
    add_factor_gradient(model, each, solved.factors, predictors, weight, q)
    for j in range(n_waves if each.direct else 0):
        value = weight * solved.waves[j]
        slopes = each.direct + shift + group.waves[j] * (n_covariates + 1)
        for a in range(n_covariates + 1):
            slopes[a] += value * predictors[a]
    for a in range(model.n_varying):
        slopes = each.varying + shift + a * model.n_columns
        for j in range(n_waves):
            slopes[group.waves[j]] += weight * solved.waves[j] * row[(a + 1) * n_waves + j]
    if model.has_scores:
        add_time_score_gradient(each.covariance, group, solved.waves, weight * factor_mean(model, each, predictors, 1))


cdef inline void add_logit_gradient(Model* model, Class* each, vec* predictors, vec weight) noexcept nogil:
    cdef int a
    for a in range(model.n_covariates + 1):
        each.logits[model.n_full + a] += weight * predictors[a]
