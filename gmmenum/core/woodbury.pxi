# People with a rare pattern or personal times, who have too few companions to share the work of `factorise`.
#
# When classes share their residuals Theta and direct effects, Woodbury's identity reduces a person to q numbers, and
# each class then costs nothing per wave. It subtracts terms of size 1 / Theta, so tiny residuals rule it out.


cdef bint prepare_woodbury(Model* model) noexcept nogil:
    """Whether the identity is accurate in every lane."""
    cdef Covariance* cov = model.classes.covariance
    cdef vec size = splat(1), largest_precision = splat(0)
    cdef int j, k
    for k in range(model.n_covariances):
        for j in range(model.n_random):
            size = larger(size, cov[k].psi[j * model.n_random + j])
    for j in range(model.n_columns):
        model.residual_precisions[j] = splat(1) / cov.theta[j]
        largest_precision = larger(largest_precision, model.residual_precisions[j])
        model.log_residuals[j] = logarithm(cov.theta[j])
    return not any_above(size * largest_precision, 200 if sizeof(real) == 4 else 1e4)


cdef inline void find_posterior_covariance(
    vec* covariance, Product* determinant, vec* cholesky, vec* information, int q, int r
) noexcept nogil:
    """covariance = cholesky M^-1 cholesky', where M = I + cholesky' information cholesky. `determinant` gains |M|."""
    cdef vec columns[MOST_FACTORS * MOST_FACTORS]
    cdef vec middle[MOST_FACTORS * MOST_FACTORS]
    cdef vec image[MOST_FACTORS]
    cdef vec inverse, ratio
    cdef int a, b, c
    for a in range(r):
        for b in range(r):
            columns[a * r + b] = cholesky[b * r + a]
            covariance[a * r + b] = splat(0)
        for b in range(r):
            image[b] = dot(information + b * q, columns + a * r, r)
        for b in range(a + 1):
            middle[b * r + a] = dot(image, columns + b * r, r) + splat(a == b)
    for a in range(r):
        multiply(determinant, middle[a * r + a])
        inverse = splat(1) / middle[a * r + a]
        for b in range(r):
            for c in range(b + 1):
                covariance[b * r + c] += (columns[a * r + b] * inverse) * columns[a * r + c]
                covariance[c * r + b] = covariance[b * r + c]
        for b in range(a + 1, r):
            ratio = middle[a * r + b] * inverse
            for c in range(r):
                columns[b * r + c] -= ratio * columns[a * r + c]
            for c in range(b, r):
                middle[b * r + c] -= ratio * middle[a * r + c]


cdef inline vec place_in_class(
    Model* model, Class* each, vec* predictors, vec* information, vec* evidence, vec* factors, vec* score, int q, int r
) noexcept nogil:
    """Set a person's expected growth factors, and score = Lambda' Sigma^-1 error. Return the class's log weight."""
    cdef vec effects[MOST_FACTORS]
    cdef vec explained = splat(0)
    cdef int a, n_covariates = model.n_covariates
    for a in range(q):
        factors[a] = each.means[a] + dot(each.effects + a * n_covariates, predictors, n_covariates)
    for a in range(q):
        score[a] = evidence[a] - dot(information + a * q, factors, q)
        explained += factors[a] * (evidence[a] + score[a])
    for a in range(r):
        effects[a] = dot(each.covariance.posterior_covariance + a * r, score, r)
        explained += effects[a] * score[a]
        factors[a] += effects[a]
    for a in range(q):
        score[a] -= dot(information + a * q, effects, r)
    return dot(each.logits, predictors, n_covariates + 1) + splat(0.5) * (explained - each.covariance.log_determinant)


cdef inline vec add_person(
    Model* model, Workspace* work, Group* group, real* row, real weight, vec* information, vec* spread, int q, int r
) noexcept nogil:
    """`spread` gathers the variance between classes of the expected growth factors, and work.sums the posteriors."""
    cdef vec evidence[MOST_FACTORS]
    cdef vec expected[MOST_FACTORS]
    cdef vec value, posterior, total, squares = splat(0)
    cdef int j, a, b, k, wave, n_waves = group.n_waves, n_predictors = model.n_covariates + 1
    cdef vec* predictors = work.row
    cdef vec* errors = work.error
    cdef vec* precisions = model.residual_precisions
    cdef vec* direct = model.classes.direct
    cdef vec* varying = model.classes.varying
    cdef vec* d_theta = model.classes.covariance.d_theta
    cdef real* loadings = group.basis
    cdef Class* each
    cdef vec* factors
    load_row(predictors, row + group.n_measures, n_predictors)
    for a in range(q):
        evidence[a] = expected[a] = splat(0)
    for j in range(group.n_waves):
        value, wave = splat(row[j]), group.waves[j]
        if direct:
            value -= dot(direct + wave * n_predictors, predictors, n_predictors)
        for a in range(model.n_varying):
            value -= varying[a * model.n_columns + wave] * row[(a + 1) * n_waves + j]
        errors[j] = value
        squares += value * (value * precisions[wave])
        for a in range(q):
            evidence[a] += (value * precisions[wave]) * loadings[j * q + a]
    for k in range(model.n_classes):
        factors = work.factors + 2 * k * q
        work.posteriors[k] = place_in_class(
            model, model.classes + k, predictors, information, evidence, factors, factors + q, q, r
        )
    total = normalise(work.posteriors, model.n_classes) - splat(0.5) * squares

    for k in range(model.n_classes):
        for a in range(q):
            expected[a] += work.posteriors[k] * work.factors[2 * k * q + a]
    for k in range(model.n_classes):
        each, posterior, factors = model.classes + k, work.posteriors[k] * weight, work.factors + 2 * k * q
        add_factor_gradient(model, each, factors + q, predictors, posterior, q)
        add_logit_gradient(model, each, predictors, posterior)
        work.sums[k] += posterior
        for a in range(q):
            for b in range(q):
                spread[a * q + b] += posterior * (factors[a] - expected[a]) * (factors[b] - expected[b])
        for a in range(r):
            for b in range(r):
                each.covariance.d_psi[a * r + b] += posterior * factors[q + a] * factors[q + b]
    for j in range(group.n_waves):
        value, wave = errors[j], group.waves[j]
        for a in range(q):
            value -= expected[a] * loadings[j * q + a]
        value *= precisions[wave]
        d_theta[wave] += value * (value * weight)
        value *= weight
        for a in range(model.n_varying):
            varying[model.n_full + a * model.n_columns + wave] += value * row[(a + 1) * n_waves + j]
        for a in range(n_predictors if direct else 0):
            direct[model.n_full + wave * n_predictors + a] += value * predictors[a]
    return total * weight


cdef inline vec add_by_woodbury(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    cdef vec information[MOST_FACTORS * MOST_FACTORS]  # Lambda' Theta^-1 Lambda
    cdef vec spread[MOST_FACTORS * MOST_FACTORS]  # the growth factors' posterior covariance, summed over people
    cdef vec image[MOST_FACTORS]
    cdef vec precision, count, variance, total = splat(0)
    cdef vec* d_theta = model.classes.covariance.d_theta
    cdef real* loading
    cdef Covariance* cov
    cdef Product determinant
    cdef int i, j, a, b, k
    for a in range(q * q):
        information[a] = spread[a] = splat(0)
    for j in range(group.n_waves):
        precision, loading = model.residual_precisions[group.waves[j]], group.basis + j * q
        total += model.log_residuals[group.waves[j]]
        for a in range(q):
            for b in range(a + 1):
                information[a * q + b] += (precision * loading[a]) * loading[b]
    for a in range(q):
        for b in range(a):
            information[b * q + a] = information[a * q + b]
    for k in range(model.n_covariances):
        cov = model.classes[k].covariance
        start_product(&determinant)
        find_posterior_covariance(cov.posterior_covariance, &determinant, model.classes[k].cholesky, information, q, r)
        cov.log_determinant = log_of(&determinant)

    total *= splat(-0.5 * group.size)
    clear(work.sums, model.n_classes)
    for i in range(group.n_people):
        total += add_person(model, work, group, group.rows + i * group.width, weight_of(group, i), information, spread, q, r)

    for k in range(model.n_covariances):
        cov = model.classes[k].covariance
        count = work.sums[k] if model.n_covariances > 1 else splat(group.size)
        for a in range(r):
            for b in range(r):
                image[b] = dot(cov.posterior_covariance + b * r, information + a * q, r)
                spread[a * q + b] += count * cov.posterior_covariance[a * r + b]
            for b in range(r):
                cov.d_psi[a * r + b] -= count * (information[a * q + b] - dot(image, information + b * q, r))
    for a in range(q):
        for b in range(a):
            spread[a * q + b] *= splat(2)
    count = splat(group.size)
    for j in range(group.n_waves):
        precision, loading = model.residual_precisions[group.waves[j]], group.basis + j * q
        variance = splat(0)
        for a in range(q):
            image[0] = spread[a * q] * loading[0]
            for b in range(1, a + 1):
                image[0] += spread[a * q + b] * loading[b]
            variance += image[0] * loading[a]
        d_theta[group.waves[j]] += (variance * precision - count) * precision
    return total - splat(0.5 * LOG_2PI * group.size * group.n_waves)


cdef vec add_small_group(Model* model, Workspace* work, Group* group) noexcept nogil:
    # Constant sizes let the compiler unroll the usual models.
    if model.n_factors == 2 and model.n_random == 2:
        return add_by_woodbury(model, work, group, 2, 2)
    if model.n_factors == 3 and model.n_random == 3:
        return add_by_woodbury(model, work, group, 3, 3)
    return add_by_woodbury(model, work, group, model.n_factors, model.n_random)
