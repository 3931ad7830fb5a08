# The restricted skew-t density, and its limits: skew-normal, t and normal.
#
# A class's `family` holds the skewness delta of each random factor, and then p, where nu = least +
# 1 / (LEAST_TAIL + p^2). The least is 1, or 2 with skew. The density depends on a person only through e' Sigma^-1 e and delta' Lambda' Sigma^-1 e.

cdef real LEAST_TAIL = 1e-5

cdef enum:
    # In `table`. CONSTANTS holds, for each number of waves, the log density's constant and its slope in 1 / nu.
    TAIL
    SHIFT
    SHIFT_SLOPE
    CONSTANTS


cdef struct Density:
    vec log  # without the normal density's constant and determinant
    # Its derivatives. `precision` is -2 times that in the distance: 1 for a normal class.
    vec precision, by_lean, by_spread, by_tail


cdef void half_gamma_ratio(vec x, vec* out) noexcept nogil:
    """log(Gamma(x + 1/2) / (Gamma(x) sqrt x)) and its derivative, by recurrence up to Stirling's series."""
    cdef int i
    cdef vec one = splat(1), half = splat(0.5), inverse = one / (x + splat(10)), square = inverse * inverse
    out[0] = inverse * (splat(-1 / 8.0) + square * (splat(1 / 192.0) + square * (splat(-1 / 640.0) + square * splat(17 / 14336.0))))
    out[1] = square * (splat(1 / 8.0) + square * (splat(-1 / 64.0) + square * (splat(1 / 128.0) - square * splat(17 / 2048.0))))
    out[0] += half * log_one_plus(splat(10) / x)
    out[1] -= splat(5) * inverse / x
    for i in range(10):
        out[0] -= log_one_plus(half / (x + splat(i)))
        out[1] += half / ((x + splat(i)) * (x + splat(i + 0.5)))


cdef void prepare_skew_t(Model* model, Class* each) noexcept nogil:
    """It also moves the means, so that skewness leaves them where they were."""
    cdef int j
    cdef vec ratio[2]
    cdef vec one = splat(1), half = splat(0.5), tail, square
    cdef vec* table = each.table
    cdef vec* constants = table + CONSTANTS
    table[SHIFT] = splat(2 * INVERSE_SQRT_2PI)
    if model.has_tails:
        square = each.family[model.n_family - 1] * each.family[model.n_family - 1]
        table[TAIL] = tail = one / (splat(1 + model.has_skew) + one / (square + LEAST_TAIL))
        half_gamma_ratio(half / tail, ratio)
        constants[2], constants[3] = ratio[0], -half * ratio[1] / (tail * tail)
        for j in range(model.most_waves - 1):
            constants[2 * j + 4] = constants[2 * j] + log_one_plus(tail * splat(j))
            constants[2 * j + 5] = constants[2 * j + 1] + splat(j) / (one + tail * splat(j))
        half_gamma_ratio(half / tail - half, ratio)
        table[SHIFT] *= exponential(-ratio[0]) / square_root(one - tail)
        table[SHIFT_SLOPE] = half * table[SHIFT] * (one / (one - tail) + ratio[1] / (tail * tail))
    for j in range(model.n_random if model.has_skew else 0):
        each.means[j] -= table[SHIFT] * each.family[j]


cdef void collect_skew_t(Model* model, Class* each) noexcept nogil:
    cdef int a, shift = model.n_full, last = model.n_family - 1
    cdef vec rest = splat(1) - splat(1 + model.has_skew) * each.table[TAIL], by_tail = each.d_table[TAIL]
    for a in range(model.n_random if model.has_skew else 0):
        each.family[shift + a] -= each.table[SHIFT] * each.means[shift + a]
        by_tail -= each.table[SHIFT_SLOPE] * each.family[a] * each.means[shift + a]
    if model.has_tails:
        each.family[shift + last] += by_tail * splat(2) * each.family[last] * rest * rest


cdef inline void skew_t_density(
    Class* each, int n_waves, vec distance, vec lean, vec shrink, bint has_tails, bint has_skew, Density* out
) noexcept nogil:
    """With Delta = Lambda delta: lean = Delta' Sigma^-1 e, spread = Delta' Sigma^-1 Delta, shrink = (1 + spread)^-1/2."""
    cdef vec one = splat(1), half = splat(0.5), zero = splat(0), tail = each.table[TAIL]
    cdef vec z, inverse, nu, logged, by_z
    cdef vec slopes[3]
    cdef NormalCdf cdf
    if has_skew:
        lean *= shrink
        distance = larger(distance - lean * lean, zero)
    out.log, out.precision = -half * distance, one
    if has_tails:
        nu, inverse, logged = one / tail, one / (one + distance * tail), log_one_plus(distance * tail)
        out.log = each.table[CONSTANTS + 2 * n_waves] - half * (nu + splat(n_waves)) * logged
        out.precision = (one + tail * splat(n_waves)) * inverse
        out.by_tail = each.table[CONSTANTS + 2 * n_waves + 1] + half * nu * (nu * logged - out.precision * distance)
    if has_skew:
        clear(slopes, 3)
        z = normal_deviate(lean, tail, nu, inverse, n_waves, slopes) if has_tails else lean
        cdf = normal_cdf(z)
        out.log += cdf.exponent - logarithm(cdf.divisor / (splat(2) * shrink))
        by_z = cdf.hazard
        if has_tails:
            out.precision -= splat(2) * by_z * slopes[1]
            out.by_tail += by_z * slopes[2]
            by_z *= slopes[0]
        by_z += out.precision * lean
        out.by_lean = by_z * shrink
        out.by_spread = -half * shrink * shrink * (one + by_z * lean)


cdef inline vec normal_deviate(vec lean, vec tail, vec nu, vec inverse, int n_waves, vec* slopes) noexcept nogil:
    """z such that Phi(z) is Student's distribution function, on nu + n_waves degrees of freedom, at the scaled lean.

    It is the expansion of Hill (1970). `slopes` receives its derivatives in the lean, the distance and the tail.
    """
    cdef vec one = splat(1), half = splat(0.5)
    cdef vec growth = one + tail * splat(n_waves - 0.5), per_growth = one / growth
    cdef vec w = larger(lean * lean * tail * inverse, splat(1e-20))
    cdef vec root = square_root(growth * inverse * log_one_plus(w) / w)
    cdef vec u = lean * root, y = u * u, jacobian = growth * inverse / (root * (one + w))
    cdef vec small = tail * tail * per_growth * per_growth * splat(1 / 48.0)
    cdef vec cubic = ((splat(0.4) * y + splat(3.3)) * y + splat(24)) * y + splat(85.5)
    cdef vec damp = small / (one + small * (splat(0.8) * y * y + splat(100)))
    cdef vec excess = small * (y + splat(3) - cubic * damp)
    cdef vec by_y = small * (one - damp * ((splat(1.2) * y + splat(6.6)) * y + splat(24) - splat(1.6) * y * cubic * damp))
    cdef vec by_u = one + excess + splat(2) * y * by_y
    slopes[0] = by_u * jacobian
    slopes[1] = -half * slopes[0] * lean * tail * inverse
    slopes[2] = half * (slopes[0] * lean * inverse - by_u * u * per_growth)
    slopes[2] = nu * (slopes[2] + splat(2) * u * per_growth * (excess - cubic * damp * damp))
    return u * (one + excess)
