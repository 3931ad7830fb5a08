# People with a rare pattern or personal times, who have too few companions to share the work of `factorise`.
#
# When classes share their residuals Theta and direct effects, Woodbury's identity reduces a person to q numbers, and
# each class then costs nothing per wave. It subtracts terms of size 1 / Theta, so tiny residuals rule it out.


cdef bint prepare_woodbury(Model* model) noexcept nogil:
    """Whether the identity is accurate in every lane."""
    cdef Covariance* cov = model.classes.covariance
    cdef Product product
    cdef vec size = splat(1), largest_precision = splat(0)
    cdef int j, k
    for k in range(model.n_covariances):
        for j in range(model.n_random):
            size = larger(size, cov[k].psi[j * model.n_random + j])
    for j in range(model.n_columns):
        model.residual_precisions[j] = splat(1) / cov.theta[j]
        largest_precision = larger(largest_precision, model.residual_precisions[j])
        start_product(&product)
        multiply(&product, cov.theta[j])
        model.log_residuals[j] = log_of(&product)
    return not any_above(size * largest_precision, 200 if sizeof(real) == 4 else 1e4)


cdef inline void find_uncertainty(Covariance* cov, vec* root, vec* information, int q, int r) noexcept nogil:
    """uncertainty = root M^-1 root' and log_determinant = log |M|, where M = I + root' information root."""
    cdef vec columns[MOST_FACTORS * MOST_FACTORS]
    cdef vec middle[MOST_FACTORS * MOST_FACTORS]
    cdef vec image[MOST_FACTORS]
    cdef vec inverse, ratio
    cdef Product determinant
    cdef int a, b, c
    start_product(&determinant)
    for a in range(r):
        for b in range(r):
            columns[a * r + b] = root[b * r + a]
            cov.uncertainty[a * r + b] = splat(0)
        for b in range(r):
            image[b] = dot(information + b * q, columns + a * r, r)
        for b in range(a + 1):
            middle[b * r + a] = dot(image, columns + b * r, r) + splat(a == b)
    for a in range(r):
        multiply(&determinant, middle[a * r + a])
        inverse = splat(1) / middle[a * r + a]
        for b in range(r):
            for c in range(r):
                cov.uncertainty[b * r + c] += columns[a * r + b] * columns[a * r + c] * inverse
        for b in range(a + 1, r):
            ratio = middle[a * r + b] * inverse
            for c in range(r):
                columns[b * r + c] -= ratio * columns[a * r + c]
            for c in range(b, r):
                middle[b * r + c] -= ratio * middle[a * r + c]
    cov.log_determinant = log_of(&determinant)


cdef inline vec place_in_class(
    Model* model, Class* each, vec* predictors, vec* information, vec* evidence, vec* factors, vec* pull, int q, int r
) noexcept nogil:
    """Set a person's expected growth factors, and pull = Lambda' Sigma^-1 error. Return the class's log weight."""
    cdef vec effects[MOST_FACTORS]
    cdef vec explained = splat(0)
    cdef int a, n_covariates = model.n_covariates
    for a in range(q):
        factors[a] = each.means[a] + dot(each.effects + a * n_covariates, predictors, n_covariates)
    for a in range(q):
        pull[a] = evidence[a] - dot(information + a * q, factors, q)
        explained += factors[a] * (evidence[a] + pull[a])
    for a in range(r):
        effects[a] = dot(each.covariance.uncertainty + a * r, pull, r)
        explained += effects[a] * pull[a]
        factors[a] += effects[a]
    for a in range(q):
        pull[a] -= dot(information + a * q, effects, r)
    return dot(each.logits, predictors, n_covariates + 1) + splat(0.5) * (explained - each.covariance.log_determinant)


cdef inline vec add_person(
    Model* model, Workspace* work, Group* group, real* row, vec* information, vec* spread, int q, int r
) noexcept nogil:
    """`spread` gathers the variance between classes of the expected growth factors, and work.sums the shares."""
    cdef vec evidence[MOST_FACTORS]
    cdef vec expected[MOST_FACTORS]
    cdef vec value, share, total, squares = splat(0)
    cdef int j, a, b, k, wave, n_predictors = model.n_covariates + 1
    cdef vec* predictors = work.row
    cdef vec* errors = work.error
    cdef vec* precisions = model.residual_precisions
    cdef vec* direct = model.classes.direct
    cdef vec* d_theta = model.classes.covariance.d_theta
    cdef real* loadings = group.loadings
    cdef Class* each
    cdef vec* factors
    load_row(predictors, row + group.n_waves, n_predictors)
    for a in range(q):
        evidence[a] = expected[a] = splat(0)
    for j in range(group.n_waves):
        value, wave = splat(row[j]), group.waves[j]
        if direct:
            value -= dot(direct + wave * n_predictors, predictors, n_predictors)
        errors[j] = value
        squares += value * (value * precisions[wave])
        for a in range(q):
            evidence[a] += (value * precisions[wave]) * loadings[j * q + a]
    for k in range(model.n_classes):
        factors = work.factors + 2 * k * q
        work.shares[k] = place_in_class(
            model, model.classes + k, predictors, information, evidence, factors, factors + q, q, r
        )
    total = normalise(work.shares, model.n_classes) - splat(0.5) * squares

    for k in range(model.n_classes):
        for a in range(q):
            expected[a] += work.shares[k] * work.factors[2 * k * q + a]
    for k in range(model.n_classes):
        each, share, factors = model.classes + k, work.shares[k], work.factors + 2 * k * q
        add_factor_gradient(model, each, factors + q, predictors, share, q)
        add_logit_gradient(model, each, predictors, share)
        work.sums[k] += share
        for a in range(q):
            for b in range(q):
                spread[a * q + b] += share * (factors[a] - expected[a]) * (factors[b] - expected[b])
        for a in range(r):
            for b in range(r):
                each.covariance.d_psi[a * r + b] += share * factors[q + a] * factors[q + b]
    for j in range(group.n_waves):
        value, wave = errors[j], group.waves[j]
        for a in range(q):
            value -= expected[a] * loadings[j * q + a]
        value *= precisions[wave]
        d_theta[wave] += value * value
        for a in range(n_predictors if direct else 0):
            direct[model.n_slots + wave * n_predictors + a] += value * predictors[a]
    return total


cdef inline vec add_by_woodbury(Model* model, Workspace* work, Group* group, int q, int r) noexcept nogil:
    cdef vec information[MOST_FACTORS * MOST_FACTORS]  # Lambda' Theta^-1 Lambda
    cdef vec spread[MOST_FACTORS * MOST_FACTORS]  # the growth factors' posterior covariance, summed over people
    cdef vec image[MOST_FACTORS]
    cdef vec precision, count, variance, total = splat(0)
    cdef vec* d_theta = model.classes.covariance.d_theta
    cdef real* loading
    cdef Covariance* cov
    cdef int i, j, a, b, k
    for a in range(q * q):
        information[a] = spread[a] = splat(0)
    for j in range(group.n_waves):
        precision, loading = model.residual_precisions[group.waves[j]], group.loadings + j * q
        total += model.log_residuals[group.waves[j]]
        for a in range(q):
            for b in range(a + 1):
                information[a * q + b] += (precision * loading[a]) * loading[b]
    for a in range(q):
        for b in range(a):
            information[b * q + a] = information[a * q + b]
    for k in range(model.n_covariances):
        find_uncertainty(model.classes[k].covariance, model.classes[k].root, information, q, r)

    total *= splat(-0.5 * group.n_people)
    clear(work.sums, model.n_classes)
    for i in range(group.n_people):
        total += add_person(model, work, group, group.rows + i * group.width, information, spread, q, r)

    for k in range(model.n_covariances):
        cov = model.classes[k].covariance
        count = work.sums[k] if model.n_covariances > 1 else splat(group.n_people)
        for a in range(r):
            for b in range(r):
                image[b] = dot(cov.uncertainty + b * r, information + a * q, r)
                spread[a * q + b] += count * cov.uncertainty[a * r + b]
            for b in range(r):
                cov.d_psi[a * r + b] -= count * (information[a * q + b] - dot(image, information + b * q, r))
    for a in range(q):
        for b in range(a):
            spread[a * q + b] *= splat(2)
    count = splat(group.n_people)
    for j in range(group.n_waves):
        precision, loading = model.residual_precisions[group.waves[j]], group.loadings + j * q
        variance = splat(0)
        for a in range(q):
            image[0] = spread[a * q] * loading[0]
            for b in range(1, a + 1):
                image[0] += spread[a * q + b] * loading[b]
            variance += image[0] * loading[a]
        d_theta[group.waves[j]] += (variance * precision - count) * precision
    return total - splat(0.5 * LOG_2PI * group.n_people * group.n_waves)


cdef vec add_small_group(Model* model, Workspace* work, Group* group) noexcept nogil:
    # Constant sizes let the compiler unroll the usual models.
    if model.n_factors == 2 and model.n_random == 2:
        return add_by_woodbury(model, work, group, 2, 2)
    if model.n_factors == 3 and model.n_random == 3:
        return add_by_woodbury(model, work, group, 3, 3)
    return add_by_woodbury(model, work, group, model.n_factors, model.n_random)
