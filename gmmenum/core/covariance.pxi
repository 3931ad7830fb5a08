# Algebra with Sigma = Lambda Psi Lambda' + Theta, one wave at a time (a Kalman filter and smoother).
# It costs O(waves) like Woodbury's identity, but stays accurate as a residual variance goes to zero.
# Throughout, q counts growth factors, and the first r of them are random.

cdef enum:
    MOST_FACTORS = 4


cdef struct Covariance:
    vec psi[MOST_FACTORS * MOST_FACTORS]
    vec d_psi[MOST_FACTORS * MOST_FACTORS]  # twice the derivative; its symmetric part counts
    vec uncertainty[MOST_FACTORS * MOST_FACTORS]  # of the growth factors, given the waves
    vec log_determinant
    vec* theta
    vec* d_theta  # twice the derivative
    vec* gain  # (n_waves, r)
    vec* precision  # 1 / variance of each wave given the earlier ones


cdef struct Solved:
    vec* waves  # Sigma^-1 e
    vec* factors  # Lambda' Sigma^-1 e


cdef inline void factorise(Covariance* cov, Group* group, int q, int r) noexcept nogil:
    cdef vec state[MOST_FACTORS * MOST_FACTORS]
    cdef vec shared[MOST_FACTORS]
    cdef vec variance, precision
    cdef Product determinant
    cdef real* loading
    cdef int j, a, b
    start_product(&determinant)
    for a in range(r * r):
        state[a] = cov.psi[a]
    for j in range(group.n_waves):
        loading = group.loadings + j * q
        variance = splat(0)
        for a in range(r):
            shared[a] = splat(0)
            for b in range(r):
                shared[a] += state[a * r + b] * loading[b]
            variance += shared[a] * loading[a]
        variance = larger(variance, splat(0)) + cov.theta[group.waves[j]]
        multiply(&determinant, variance)
        precision = splat(1) / variance
        cov.precision[j] = precision
        for a in range(r):
            cov.gain[j * r + a] = shared[a] * precision
            for b in range(r):
                state[a * r + b] -= shared[a] * shared[b] * precision
    cov.log_determinant = log_of(&determinant)


cdef inline vec solve(Covariance* cov, Group* group, vec* error, Solved out, int q, int r) noexcept nogil:
    """Fill `out` for the vector `error`, and return error' Sigma^-1 error."""
    cdef vec state[MOST_FACTORS]
    cdef vec value, distance = splat(0)
    cdef vec* gain = cov.gain
    cdef vec* precision = cov.precision
    cdef real* loadings = group.loadings
    cdef int j, a, n_waves = group.n_waves
    for a in range(r):
        state[a] = splat(0)
    for j in range(n_waves):
        value = error[j]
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
    for a in range(q):
        out.factors[a] = state[a]
    return distance


cdef inline void add_distance_gradient(
    Covariance* cov, Group* group, Solved left, Solved right, vec weight, int r
) noexcept nogil:
    """Add the variance derivatives of -weight/2 left' Sigma^-1 right."""
    cdef int j, a, b
    cdef vec* d_theta = cov.d_theta
    cdef const int* waves = group.waves
    for j in range(group.n_waves):
        d_theta[waves[j]] += weight * left.waves[j] * right.waves[j]
    for a in range(r):
        for b in range(r):
            cov.d_psi[a * r + b] += weight * left.factors[a] * right.factors[b]


cdef inline void add_determinant_gradient(Covariance* cov, Group* group, vec count, int q, int r) noexcept nogil:
    """Add the derivatives of -count/2 log|Sigma|. `state` ends as Lambda' Sigma^-1 Lambda."""
    cdef vec state[MOST_FACTORS * MOST_FACTORS]
    cdef vec carried[MOST_FACTORS]
    cdef vec diagonal
    cdef real* loading
    cdef int j, a, b
    for a in range(r * r):
        state[a] = splat(0)
    for j in range(group.n_waves - 1, -1, -1):
        loading = group.loadings + j * q
        diagonal = cov.precision[j]
        for a in range(r):
            carried[a] = splat(0)
            for b in range(r):
                carried[a] += state[a * r + b] * cov.gain[j * r + b]
            diagonal += carried[a] * cov.gain[j * r + a]
        cov.d_theta[group.waves[j]] -= count * diagonal
        for a in range(r):
            for b in range(r):
                state[a * r + b] += (diagonal * loading[a] - carried[a]) * loading[b] - carried[b] * loading[a]
    for a in range(r * r):
        cov.d_psi[a] -= count * state[a]
