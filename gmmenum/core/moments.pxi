# People at their own times, where classes differ only in their growth means.
#
# With one residual variance, a person's visits enter through a row of moments (`pack_moments`), so nothing here loops
# over visits. Woodbury's identity gives s = Lambda' Sigma^-1 (class 0's error) and W = Lambda' Sigma^-1 Lambda, and the
# log density ratio of a rival whose means lie `gap` away is gap' s - gap' W gap / 2.

cdef inline vec reduce_person(
    Model* model, real* row, vec* means, vec* scores, vec* curvatures, Product* determinant, int q, int r
) noexcept nogil:
    """Set s and the lower triangle of W, and return class 0's distance. Every array has a stride of BLOCK."""
    cdef vec information[MOST_FACTORS * MOST_FACTORS]
    cdef vec covariance[MOST_FACTORS * MOST_FACTORS]
    cdef vec mean[MOST_FACTORS]
    cdef vec score[MOST_FACTORS]
    cdef vec gain[MOST_FACTORS]
    cdef vec evidence, precision = model.residual_precisions[0]
    cdef vec distance = precision * row[q * q + q]
    cdef int a, b
    for a in range(q):
        mean[a] = means[a * BLOCK]
        for b in range(a + 1):
            information[a * q + b] = information[b * q + a] = precision * row[a * q + b]
    for a in range(q):
        evidence = precision * row[q * q + a]
        score[a] = evidence - dot(information + a * q, mean, q)
        distance -= mean[a] * (evidence + score[a])
    find_posterior_covariance(covariance, determinant, model.classes.cholesky, information, q, r)
    for a in range(r):
        distance -= score[a] * dot(covariance + a * r, score, r)
    for a in range(q):
        for b in range(r):
            gain[b] = dot(covariance + b * r, information + a * q, r)
        scores[a * BLOCK] = score[a] - dot(gain, score, r)
        for b in range(a + 1):
            curvatures[(a * q + b) * BLOCK] = information[a * q + b] - dot(gain, information + b * q, r)
    return distance


cdef inline void add_density_ratios(vec* gap, vec* scores, vec* curvatures, vec* logits, int count, int q) noexcept nogil:
    cdef vec linear[MOST_FACTORS]
    cdef vec quadratic[MOST_FACTORS * MOST_FACTORS]
    cdef vec logit
    cdef int i, a, b
    for a in range(q):
        linear[a] = gap[a] * LOG2_E
        for b in range(a + 1):
            quadratic[a * q + b] = linear[a] * gap[b] * splat(0.5 if a == b else 1.0)
    for i in range(count):
        logit = logits[i]
        for a in range(q):
            logit += linear[a] * scores[a * BLOCK + i]
            for b in range(a + 1):
                logit -= quadratic[a * q + b] * curvatures[(a * q + b) * BLOCK + i]
        logits[i] = logit


cdef inline vec add_rival_scores(
    Model* model, int k, vec* gap, vec* scores, vec* curvatures, vec* terms, vec* totals, vec* expected, vec* d_psi,
    int count, int q, int r,
) noexcept nogil:
    """The rival's score is s - W gap. Move the `expected` scores by its share, and return its share of the distances."""
    cdef vec own[MOST_FACTORS]
    cdef vec shift[MOST_FACTORS]
    cdef vec score_sums[MOST_FACTORS]
    cdef vec shift_sums[MOST_FACTORS]
    cdef vec spread[MOST_FACTORS * MOST_FACTORS]
    cdef vec posterior, share, distance = splat(0)
    cdef int i, a, b
    for a in range(q):
        own[a], score_sums[a], shift_sums[a] = gap[a], splat(0), splat(0)
        for b in range(a + 1):
            spread[a * q + b] = splat(0)
    for i in range(count):
        posterior = terms[i] * totals[i]
        for a in range(q):
            shift[a] = curvatures[a * q * BLOCK + i] * own[0]
            for b in range(1, q):
                shift[a] += curvatures[(max(a, b) * q + min(a, b)) * BLOCK + i] * own[b]
            share = posterior * shift[a]
            expected[a * BLOCK + i] -= share
            shift_sums[a] += share
            score_sums[a] += posterior * scores[a * BLOCK + i]
            for b in range(a + 1 if a < r else 0):
                spread[a * q + b] += share * shift[b]
    for a in range(q):
        share = score_sums[a] - shift_sums[a]
        model.classes[k].means[model.n_full + a] += share
        model.classes.means[model.n_full + a] -= share
        distance -= own[a] * (score_sums[a] + share)
        for b in range(a + 1 if a < r else 0):
            d_psi[a * r + b] += spread[a * q + b]
    return distance


cdef inline vec add_moment_rows_of_shape(
    Model* model, Workspace* work, real* rows, real* weights, int n_people, int q, int r
) noexcept nogil:
    cdef int n_predictors = model.n_covariates + 1, n_rivals = model.n_classes - 1, first_predictor = n_moments(q)
    cdef int i, a, b, k, count, width = first_predictor + n_predictors, size = n_predictors + q
    cdef Class* first = model.classes
    cdef Product determinant, evidence
    cdef vec d_psi[MOST_FACTORS * MOST_FACTORS]  # its lower triangle
    cdef vec totals[BLOCK]
    cdef vec* expected = work.by_person  # first class 0's growth means, then the weighted score over all classes
    cdef vec* scores = expected + q * BLOCK
    cdef vec* curvatures = scores + q * BLOCK
    cdef vec* rivals = work.coefficients + q * n_predictors  # each has its logit's coefficients, then its gap
    cdef vec* rival_sums = work.sums + q * n_predictors
    cdef vec distance, distances = splat(0), rival_distances = splat(0), log_determinants = splat(0)
    cdef real weight
    cdef double n_visits = 0
    for a in range(q):
        for b in range(model.n_covariates):
            work.coefficients[a * n_predictors + b] = first.effects[a * model.n_covariates + b]
        work.coefficients[a * n_predictors + model.n_covariates] = first.means[a]
    for k in range(n_rivals):
        for a in range(n_predictors):
            rivals[k * size + a] = first[k + 1].logits[a] * LOG2_E
        for a in range(q):
            rivals[k * size + n_predictors + a] = first[k + 1].means[a] - first.means[a]
    clear(work.sums, (q + n_rivals) * n_predictors)
    for a in range(r * r):
        d_psi[a] = splat(0)
    start_product(&determinant)
    start_product(&evidence)

    while n_people > 0:
        count, distance = whole_tiles(n_people), splat(0)
        for a in range(q):
            find_logits(rows + first_predictor, count, width, n_predictors, work.coefficients + a * n_predictors, expected + a * BLOCK)
        for i in range(count):
            weight = weights[i] if weights else 1
            distance += reduce_person(model, rows + i * width, expected + i, scores + i, curvatures + i, &determinant, q, r) * weight
            n_visits += rows[i * width + first_predictor - 1] * weight
            for a in range(q):
                expected[a * BLOCK + i] = scores[a * BLOCK + i] * weight
            if weights:
                log_determinants += log_of(&determinant) * weight
                start_product(&determinant)
        distances += distance
        for k in range(n_rivals):
            find_logits(rows + first_predictor, count, width, n_predictors, rivals + k * size, work.tiles + k * BLOCK)
            add_density_ratios(rivals + k * size + n_predictors, scores, curvatures, work.tiles + k * BLOCK, count, q)
        if n_rivals:
            find_posteriors(work.tiles, n_people, n_rivals, totals, &evidence, weights)
        for k in range(n_rivals):
            add_weighted(rows + first_predictor, count, width, n_predictors, work.tiles + k * BLOCK, totals, rival_sums + k * n_predictors)
            rival_distances += add_rival_scores(
                model, k + 1, rivals + k * size + n_predictors, scores, curvatures, work.tiles + k * BLOCK, totals,
                expected, d_psi, count, q, r,
            )
        for i in range(count):
            weight = weights[i] if weights else 1
            for a in range(r):
                for b in range(a + 1):
                    d_psi[a * r + b] += (
                        expected[a * BLOCK + i] * scores[b * BLOCK + i] + scores[a * BLOCK + i] * expected[b * BLOCK + i]
                        - (scores[a * BLOCK + i] * scores[b * BLOCK + i] + curvatures[(a * q + b) * BLOCK + i]) * weight
                    )
        for a in range(q):
            add_weighted(rows + first_predictor, count, width, n_predictors, expected + a * BLOCK, NULL, work.sums + a * n_predictors)
        rows += BLOCK * width
        weights += BLOCK if weights else 0
        n_people -= BLOCK

    for a in range(q):
        for b in range(model.n_covariates):
            first.effects[model.n_full + a * model.n_covariates + b] += work.sums[a * n_predictors + b]
        first.means[model.n_full + a] += work.sums[a * n_predictors + model.n_covariates]
    for k in range(n_rivals):
        add_logit_gradient(model, first + k + 1, rival_sums + k * n_predictors, splat(1))
    # The derivative in the scale of Sigma is the distance less the visits. What Psi does not explain of it is theta's.
    distance = distances + rival_distances - splat(n_visits)
    for a in range(r):
        for b in range(a + 1):
            d_psi[a * r + b] *= splat(1 if a == b else 2)
            first.covariance.d_psi[a * r + b] += d_psi[a * r + b]
            distance -= first.covariance.psi[a * r + b] * d_psi[a * r + b]
    first.covariance.d_theta[0] += distance * model.residual_precisions[0]
    log_determinants += log_of(&determinant) + (model.log_residuals[0] + LOG_2PI) * splat(n_visits)
    return log_of(&evidence) - splat(0.5) * (distances + log_determinants)


cdef vec add_moment_rows(Model* model, Workspace* work, real* rows, real* weights, int n_people) noexcept nogil:
    # Constant sizes let the compiler unroll the usual models.
    if model.n_factors == 2 and model.n_random == 2:
        return add_moment_rows_of_shape(model, work, rows, weights, n_people, 2, 2)
    if model.n_factors == 3 and model.n_random == 3:
        return add_moment_rows_of_shape(model, work, rows, weights, n_people, 3, 3)
    return add_moment_rows_of_shape(model, work, rows, weights, n_people, model.n_factors, model.n_random)
