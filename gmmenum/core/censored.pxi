# Censored normal outcomes. `auxiliary` is -2 at a floor and 2 at a ceiling.
# `table` holds 1 / sd for each wave, and then its log.

cdef void prepare_censored(Model* model, Class* each) noexcept nogil:
    cdef int j
    for j in range(model.n_columns):
        each.table[j] = splat(1) / each.covariance.sds[j]
        each.table[model.n_columns + j] = logarithm(each.table[j]) - splat(0.5 * LOG_2PI)


cdef void add_censored_terms(
    Model* model, Class* each, int wave, real y, real auxiliary, vec* eta, int count, Terms* out
) noexcept nogil:
    cdef int n
    cdef real side = auxiliary / 2 if is_censored(auxiliary) else 0
    cdef vec z, per_sd = each.table[wave], precision = per_sd * per_sd, constant = each.table[model.n_columns + wave]
    cdef NormalCdf cdf
    cdef Terms terms = out[0]
    terms.entries[0], terms.entries[1] = wave, -1
    for n in range(0 if side else count):
        z = (splat(y) - eta[n]) * per_sd
        terms.logs[n] += constant - splat(0.5) * z * z
        terms.scores[n], terms.curvatures[n], terms.first[n] = z * per_sd, precision, z * z - splat(1)
    per_sd *= side
    for n in range(count if side else 0):
        z = (eta[n] - splat(y)) * per_sd
        cdf = normal_cdf(z)
        terms.logs[n] += cdf.exponent
        multiply(terms.divisors + n, cdf.divisor)
        terms.scores[n], terms.first[n] = cdf.hazard * per_sd, -cdf.hazard * z
        terms.curvatures[n] = smaller(larger(cdf.hazard * (z + cdf.hazard), splat(0)), splat(1)) * precision


cdef void collect_censored(Model* model, Class* each) noexcept nogil:
    """`first` was the derivative in the log of the sd."""
    cdef int j
    for j in range(model.n_columns):
        each.covariance.d_theta[j] += each.d_table[j] * each.table[j] * each.table[j]


cdef Family CENSORED = Family(prepare_censored, add_censored_terms, collect_censored, True)
