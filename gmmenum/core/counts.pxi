# Poisson and negative binomial counts, with or without structural zeros. `auxiliary` is log y!.
#
# `family` holds p, where the dispersion is LEAST_DISPERSION + p^2; then p, where a structural zero has the odds p^2.
# So each reaches its boundary at a finite value.

cdef real LEAST_DISPERSION = 1e-6

cdef enum:
    # In `table`. RISING holds sum_(i < y) log(1 + i dispersion) and its derivative, for y up to MOST_TABLED.
    DISPERSION
    ZEROS
    NOT_ZEROS
    LOG_NOT_ZEROS
    RISING
    MOST_TABLED = 32


cdef void prepare_counts(Model* model, Class* each) noexcept nogil:
    cdef int i
    cdef vec value
    cdef vec* rising = each.table + RISING
    if model.has_dispersion:
        each.table[DISPERSION] = value = each.family[0] * each.family[0] + LEAST_DISPERSION
        for i in range(MOST_TABLED):
            rising[2 * i + 2] = rising[2 * i] + log_one_plus(value * splat(i))
            rising[2 * i + 3] = rising[2 * i + 1] + splat(i) / (splat(1) + value * splat(i))
    if model.has_zeros:
        value = each.family[model.n_family - 1] * each.family[model.n_family - 1]
        each.table[NOT_ZEROS], each.table[LOG_NOT_ZEROS] = splat(1) / (splat(1) + value), -log_one_plus(value)
        each.table[ZEROS] = value * each.table[NOT_ZEROS]


cdef void add_stirling(vec dispersion, real y, real sign, vec* rising) noexcept nogil:
    """Past the table, the sum grows as this part of Stirling's series does."""
    cdef vec size = splat(1) / dispersion, logged = log_one_plus(dispersion * y)
    cdef vec inverse = splat(1) / (splat(1) + dispersion * y), small = dispersion * inverse
    rising[0] += ((size + splat(y - 0.5)) * logged - y + small * (splat(1 / 12.0) - small * small * splat(1 / 360.0))) * sign
    rising[1] += sign * (
        (size + splat(y - 0.5)) * inverse * y - logged * size * size
        + inverse * inverse * (splat(1 / 12.0) - small * small * splat(1 / 120.0))
    )


cdef void add_count_terms(
    Model* model, Class* each, int wave, real y, real log_factorial, vec* eta, int count, Terms* out
) noexcept nogil:
    cdef int n, tabled = <int>min(y, <real>MOST_TABLED)
    cdef vec rising[2]
    cdef vec one = splat(1), dispersion = each.table[DISPERSION], size = one
    cdef vec value, mean, logged, inverse, score, curvature, by_dispersion = splat(0), chance, belief
    cdef Terms terms = out[0]
    cdef bint has_dispersion = model.has_dispersion, may_be_structural = model.has_zeros and y == 0
    terms.entries[0], terms.entries[1] = DISPERSION if has_dispersion else -1, ZEROS if model.has_zeros else -1
    rising[0], rising[1] = each.table[RISING + 2 * tabled] - log_factorial, each.table[RISING + 2 * tabled + 1]
    if has_dispersion:
        size = one / dispersion
        if y > MOST_TABLED:
            add_stirling(dispersion, y, 1, rising)
            add_stirling(dispersion, MOST_TABLED, -1, rising)
    rising[0] += each.table[LOG_NOT_ZEROS]
    cdef vec by_zeros = -one / each.table[NOT_ZEROS] if model.has_zeros else one
    for n in range(count):
        value = smaller(eta[n], splat(LARGEST_PREDICTOR))
        mean = exponential(value)
        if has_dispersion:
            logged, inverse = log_one_plus(dispersion * mean), one / (one + dispersion * mean)
            value = rising[0] + value * y - (size + y) * logged
            score, curvature = (splat(y) - mean) * inverse, mean * inverse * inverse * (one + dispersion * y)
            by_dispersion = rising[1] + size * size * logged - (size + y) * mean * inverse
        else:
            value, score, curvature = rising[0] + value * y - mean, splat(y) - mean, mean
        if may_be_structural:
            chance = exponential(value)
            inverse = one / (each.table[ZEROS] + chance)
            belief = chance * inverse  # that this zero is a count
            multiply(terms.divisors + n, inverse)
            terms.scores[n], terms.first[n] = belief * score, belief * by_dispersion
            terms.curvatures[n] = belief * larger(curvature - (one - belief) * score * score, splat(0))
            terms.second[n] = inverse + belief * by_zeros
        else:
            terms.logs[n] += value
            terms.scores[n], terms.curvatures[n], terms.first[n], terms.second[n] = score, curvature, by_dispersion, by_zeros


cdef void collect_counts(Model* model, Class* each) noexcept nogil:
    cdef int last = model.n_family - 1
    cdef vec rest = each.table[NOT_ZEROS]
    if model.has_dispersion:
        each.family[model.n_full] += each.d_table[DISPERSION] * splat(2) * each.family[0]
    if model.has_zeros:
        each.family[model.n_full + last] += each.d_table[ZEROS] * splat(2) * each.family[last] * rest * rest


cdef Family COUNTS = Family(prepare_counts, add_count_terms, collect_counts, False)
