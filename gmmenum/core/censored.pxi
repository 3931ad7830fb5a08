# Censored normal outcomes. `auxiliary` is -2 at a floor and 2 at a ceiling.
# `table` holds 1 / sd for each wave, and then its log.

cdef void prepare_censored(Model* model, Class* each) noexcept nogil:
    cdef int j
    for j in range(model.n_columns):
        each.table[j] = splat(1) / each.covariance.sds[j]
        each.table[model.n_columns + j] = logarithm(each.table[j]) - splat(0.5 * LOG_2PI)


cdef void add_censored_terms(Model* model, Outcome* outcome, Terms* out) noexcept nogil:
    cdef int k, n, count = outcome.count, wave = outcome.wave
    cdef real side = outcome.auxiliary / 2 if is_censored(outcome.auxiliary) else 0
    cdef vec z, per_sd, constant, y = splat(outcome.value)
    cdef NormalCdf cdf
    cdef Terms terms = out[0]
    terms.entries[0], terms.entries[1] = wave, -1
    for k in range(outcome.n_classes):
        per_sd, constant = outcome.classes[k].table[wave], outcome.classes[k].table[model.n_columns + wave]
        if not side:
            for n in range(k * count, (k + 1) * count):
                z = (y - terms.eta[n]) * per_sd
                terms.logs[n] += constant - splat(0.5) * z * z
                terms.scores[n], terms.curvatures[n], terms.first[n] = z * per_sd, per_sd * per_sd, z * z - splat(1)
            continue
        per_sd *= side
        for n in range(k * count, (k + 1) * count):
            z = (terms.eta[n] - y) * per_sd
            cdf = normal_cdf(z)
            terms.logs[n] += cdf.exponent
            multiply(terms.divisors + n, cdf.divisor)
            terms.scores[n], terms.first[n] = cdf.hazard * per_sd, -cdf.hazard * z
            terms.curvatures[n] = smaller(larger(cdf.hazard * (z + cdf.hazard), splat(0)), splat(1)) * (per_sd * per_sd)


cdef void collect_censored(Model* model, Class* each) noexcept nogil:
    """`first` was the derivative in the log of the sd."""
    cdef int j
    for j in range(model.n_columns):
        each.covariance.d_theta[j] += each.d_table[j] * each.table[j] * each.table[j]


cdef Family CENSORED = Family(prepare_censored, add_censored_terms, collect_censored, NULL, False)
