# Algebra with Sigma = Lambda Psi Lambda' + Theta, one wave at a time (a Kalman filter and smoother).
# It costs O(waves) like Woodbury's identity, but stays accurate as a residual variance goes to zero.
# Throughout, q counts growth factors, and the first r of them are random. Names that begin with d_ hold twice the
# log-likelihood's derivative.
#
# Autocorrelated residuals become independent once each wave is replaced by e_j - lag_j e_(j-1). That change has
# determinant 1, and the filter then runs on the changed loadings and variances.

cdef struct Covariance:
    vec psi[MOST_FACTORS * MOST_FACTORS]
    vec d_psi[MOST_FACTORS * MOST_FACTORS]  # its symmetric part counts
    vec posterior_covariance[MOST_FACTORS * MOST_FACTORS]  # of the growth factors, given the waves
    vec log_determinant
    vec log_rho, rho_sign, d_log_rho
    bint autocorrelated, has_scores
    # (n_columns,)
    vec* theta
    vec* d_theta
    vec* sds
    vec* d_scores
    # For the waves of the group at hand.
    vec* loadings
    vec* variances
    vec* d_variances
    vec* gain  # (n_waves, r)
    vec* precision  # 1 / variance of each wave given the earlier ones
    vec* correlations  # with the wave before
    vec* lags
    vec* d_lags
    vec* scratch  # (2, n_waves)


cdef struct Solved:
    vec* waves  # Sigma^-1 e
    vec* factors  # Lambda' Sigma^-1 e


cdef void decorrelate(Covariance* cov, Group* group, int q) noexcept nogil:
    cdef int j, a
    cdef vec correlation
    for a in range(q):
        cov.loadings[a] = group.loadings[a]
    for j in range(1, group.n_waves):
        correlation = exponential(cov.log_rho * group.gaps[j])
        if <long>group.gaps[j] % 2:
            correlation *= cov.rho_sign
        cov.correlations[j], cov.d_lags[j] = correlation, splat(0)
        cov.lags[j] = correlation * cov.sds[group.waves[j]] / cov.sds[group.waves[j - 1]]
        cov.variances[j] *= larger(splat(1) - correlation * correlation, splat(1e-7))
        for a in range(q):
            cov.loadings[j * q + a] = group.loadings[j * q + a] - cov.lags[j] * group.loadings[(j - 1) * q + a]


cdef inline void factorise(Covariance* cov, Group* group, int q, int r) noexcept nogil:
    cdef vec state[MOST_FACTORS * MOST_FACTORS]
    cdef vec shared[MOST_FACTORS]
    cdef vec variance, precision
    cdef Product determinant
    cdef vec* loading
    cdef int j, a, b
    for j in range(group.n_waves):
        cov.variances[j], cov.d_variances[j] = cov.theta[group.waves[j]], splat(0)
    if cov.autocorrelated:
        decorrelate(cov, group, q)
    start_product(&determinant)
    for a in range(r * r):
        state[a] = cov.psi[a]
    for j in range(group.n_waves):
        loading = cov.loadings + j * q
        variance = splat(0)
        for a in range(r):
            shared[a] = splat(0)
            for b in range(r):
                shared[a] += state[a * r + b] * loading[b]
            variance += shared[a] * loading[a]
        variance = larger(variance, splat(0)) + cov.variances[j]
        multiply(&determinant, variance)
        precision = splat(1) / variance
        cov.precision[j] = precision
        for a in range(r):
            cov.gain[j * r + a] = shared[a] * precision
            for b in range(r):
                state[a * r + b] -= shared[a] * shared[b] * precision
    for a in range(r * r):
        cov.posterior_covariance[a] = state[a]
    cov.log_determinant = log_of(&determinant)


cdef inline vec solve(Covariance* cov, Group* group, vec* error, Solved out, int q, int r) noexcept nogil:
    """Fill `out` for the vector `error`, and return error' Sigma^-1 error."""
    cdef vec state[MOST_FACTORS]
    cdef vec value, distance = splat(0)
    cdef vec* gain = cov.gain
    cdef vec* precision = cov.precision
    cdef vec* loadings = cov.loadings
    cdef vec* lags = cov.lags if cov.autocorrelated else NULL
    cdef int j, a, n_waves = group.n_waves
    for a in range(r):
        state[a] = splat(0)
    for j in range(n_waves):
        value = error[j] - lags[j] * error[j - 1] if lags and j else error[j]
        for a in range(r):
            value -= state[a] * loadings[j * q + a]
        for a in range(r):
            state[a] += gain[j * r + a] * value
        out.waves[j] = value * precision[j]
        distance += value * (value * precision[j])
    for a in range(q):
        state[a] = splat(0)
    for j in range(n_waves - 1, -1, -1):
        value = out.waves[j]
        for a in range(r):
            value -= gain[j * r + a] * state[a]
        out.waves[j] = value
        for a in range(q):
            state[a] += value * loadings[j * q + a]
    for j in range(1, n_waves if lags else 0):
        out.waves[j - 1] -= lags[j] * out.waves[j]
    for a in range(q):
        out.factors[a] = state[a]
    return distance


cdef inline void add_time_score_gradient(Covariance* cov, Group* group, vec* by_wave, vec factor) noexcept nogil:
    """Add the derivative of factor * by_wave' (the second column of the loadings)."""
    cdef int j
    for j in range(group.n_waves):
        cov.d_scores[group.waves[j]] += splat(2) * factor * by_wave[j]


cdef void add_lagged_gradient(Covariance* cov, Group* group, vec* left, vec* right, vec weight) noexcept nogil:
    """Undoing the last step of `solve` gives the changed waves' solutions, and from those the residuals follow."""
    cdef int j, last = group.n_waves - 1
    cdef vec* lefts = cov.scratch
    cdef vec* rights = cov.scratch + group.n_waves
    cdef vec left_residual, right_residual
    lefts[last], rights[last] = left[last], right[last]
    for j in range(last, 0, -1):
        lefts[j - 1] = left[j - 1] + cov.lags[j] * lefts[j]
        rights[j - 1] = right[j - 1] + cov.lags[j] * rights[j]
    left_residual, right_residual = cov.variances[0] * lefts[0], cov.variances[0] * rights[0]
    cov.d_variances[0] += weight * lefts[0] * rights[0]
    for j in range(1, last + 1):
        cov.d_variances[j] += weight * lefts[j] * rights[j]
        cov.d_lags[j] += weight * (lefts[j] * right_residual + rights[j] * left_residual)
        left_residual = cov.variances[j] * lefts[j] + cov.lags[j] * left_residual
        right_residual = cov.variances[j] * rights[j] + cov.lags[j] * right_residual


cdef inline void add_distance_gradient(
    Covariance* cov, Group* group, Solved left, Solved right, vec weight, int r
) noexcept nogil:
    """Add the derivatives, through Sigma, of -weight/2 left' Sigma^-1 right."""
    cdef int j, a, b
    cdef vec* d_variances = cov.d_variances
    if cov.autocorrelated:
        add_lagged_gradient(cov, group, left.waves, right.waves, weight)
    else:
        for j in range(group.n_waves):
            d_variances[j] += weight * left.waves[j] * right.waves[j]
    for a in range(r):
        for b in range(r):
            cov.d_psi[a * r + b] += weight * left.factors[a] * right.factors[b]
    if cov.has_scores and r > 1:
        add_time_score_gradient(cov, group, left.waves, splat(0.5) * weight * dot(cov.psi + r, right.factors, r))
        add_time_score_gradient(cov, group, right.waves, splat(0.5) * weight * dot(cov.psi + r, left.factors, r))


cdef void add_loading_gradient(
    Covariance* cov, Group* group, int j, vec* filtered, vec* carried, vec count, int q, int r
) noexcept nogil:
    """Row j of Sigma^-1 Lambda Psi is the smoother's gain. `filtered` then steps back to before wave j."""
    cdef int a, b
    cdef vec slope, variance = splat(1) / cov.precision[j]
    cdef vec* gain = cov.gain + j * r
    for a in range(r):
        slope = splat(-2) * count * (gain[a] - dot(filtered + a * r, carried, r))
        if cov.autocorrelated and j:
            cov.d_lags[j] -= slope * group.loadings[(j - 1) * q + a]
        if cov.has_scores and a == 1:
            cov.d_scores[group.waves[j]] += slope
            if cov.autocorrelated and j:
                cov.d_scores[group.waves[j - 1]] -= slope * cov.lags[j]
        for b in range(r):
            filtered[a * r + b] += gain[a] * gain[b] * variance


cdef inline void add_determinant_gradient(Covariance* cov, Group* group, vec count, int q, int r) noexcept nogil:
    """Add the derivatives of -count/2 log|Sigma|. `state` ends as Lambda' Sigma^-1 Lambda."""
    cdef vec state[MOST_FACTORS * MOST_FACTORS]
    cdef vec filtered[MOST_FACTORS * MOST_FACTORS]
    cdef vec carried[MOST_FACTORS]
    cdef vec diagonal
    cdef vec* loading
    cdef int j, a, b
    for a in range(r * r):
        state[a], filtered[a] = splat(0), cov.posterior_covariance[a]
    for j in range(group.n_waves - 1, -1, -1):
        loading = cov.loadings + j * q
        diagonal = cov.precision[j]
        for a in range(r):
            carried[a] = splat(0)
            for b in range(r):
                carried[a] += state[a * r + b] * cov.gain[j * r + b]
            diagonal += carried[a] * cov.gain[j * r + a]
        cov.d_variances[j] -= count * diagonal
        if cov.autocorrelated or cov.has_scores:
            add_loading_gradient(cov, group, j, filtered, carried, count, q, r)
        for a in range(r):
            for b in range(r):
                state[a * r + b] += (diagonal * loading[a] - carried[a]) * loading[b] - carried[b] * loading[a]
    for a in range(r * r):
        cov.d_psi[a] -= count * state[a]


cdef void finish_group(Covariance* cov, Group* group) noexcept nogil:
    """Pass the derivatives for this group's waves on to Theta and rho."""
    cdef int j, wave, before
    cdef vec square, through_lag
    for j in range(group.n_waves):
        wave = group.waves[j]
        if not (cov.autocorrelated and j):
            cov.d_theta[wave] += cov.d_variances[j]
        else:
            before, square = group.waves[j - 1], cov.correlations[j] * cov.correlations[j]
            through_lag = cov.d_lags[j] * cov.lags[j]
            cov.d_theta[wave] += cov.d_variances[j] * (splat(1) - square) + splat(0.5) * through_lag / cov.theta[wave]
            cov.d_theta[before] -= splat(0.5) * through_lag / cov.theta[before]
            cov.d_log_rho += (through_lag - splat(2) * square * cov.theta[wave] * cov.d_variances[j]) * group.gaps[j]
