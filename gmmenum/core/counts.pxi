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


cdef void add_count_terms(Model* model, Outcome* outcome, Terms* out) noexcept nogil:
    cdef real y = outcome.value
    cdef int n, tabled = <int>min(y, <real>MOST_TABLED), n_points = outcome.n_classes * outcome.count
    cdef vec rising[2]
    cdef vec* table = outcome.classes.table  # classes share their dispersion
    cdef vec one = splat(1), dispersion = table[DISPERSION], size = one, value, mean, logged, inverse
    cdef Terms terms = out[0]
    cdef bint has_dispersion = model.has_dispersion, has_zeros = model.has_zeros
    terms.entries[0], terms.entries[1] = DISPERSION if has_dispersion else -1, ZEROS if has_zeros else -1
    rising[0], rising[1] = table[RISING + 2 * tabled] - outcome.auxiliary, table[RISING + 2 * tabled + 1]
    if has_dispersion:
        size = one / dispersion
        if y > MOST_TABLED:
            add_stirling(dispersion, y, 1, rising)
            add_stirling(dispersion, MOST_TABLED, -1, rising)
    for n in range(n_points):
        mean, value = terms.exponentials[n], rising[0] + terms.eta[n] * y
        if has_dispersion:
            logged, inverse = log_one_plus(dispersion * mean), one / (one + dispersion * mean)
            value -= (size + y) * logged
            terms.scores[n] = (splat(y) - mean) * inverse
            terms.curvatures[n] = mean * inverse * inverse * (one + dispersion * y)
            terms.first[n] = rising[1] + size * size * logged - (size + y) * mean * inverse
        else:
            value -= mean
            terms.scores[n], terms.curvatures[n] = splat(y) - mean, mean
        if has_zeros:
            terms.second[n] = value
        else:
            terms.logs[n] += value
    if has_zeros:
        add_structural_zeros(outcome, terms)


cdef inline void add_structural_zeros(Outcome* outcome, Terms terms) noexcept nogil:
    """`second` comes with the count's own log probability."""
    cdef int k, n, count = outcome.count
    cdef vec* table
    cdef vec one = splat(1), by_zeros, chance, inverse, belief, score
    for k in range(outcome.n_classes):
        table = outcome.classes[k].table
        by_zeros = -one / table[NOT_ZEROS]
        if outcome.value:
            for n in range(k * count, (k + 1) * count):
                terms.logs[n] += terms.second[n] + table[LOG_NOT_ZEROS]
                terms.second[n] = by_zeros
            continue
        for n in range(k * count, (k + 1) * count):
            chance, score = exponential(terms.second[n]) * table[NOT_ZEROS], terms.scores[n]
            inverse = one / (table[ZEROS] + chance)
            belief = chance * inverse  # that this zero is a count
            multiply(terms.divisors + n, inverse)
            terms.scores[n], terms.first[n], terms.second[n] = belief * score, belief * terms.first[n], inverse + belief * by_zeros
            terms.curvatures[n] = belief * larger(terms.curvatures[n] - (one - belief) * score * score, splat(0))


cdef void collect_counts(Model* model, Class* each) noexcept nogil:
    cdef int last = model.n_family - 1
    cdef vec rest = each.table[NOT_ZEROS]
    if model.has_dispersion:
        each.family[model.n_full] += each.d_table[DISPERSION] * splat(2) * each.family[0]
    if model.has_zeros:
        each.family[model.n_full + last] += each.d_table[ZEROS] * splat(2) * each.family[last] * rest * rest


cdef Family COUNTS = Family(prepare_counts, add_count_terms, collect_counts, NULL, True)
