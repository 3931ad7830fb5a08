# Cumulative logits. An outcome is its grade, counted from 0. `family` holds the logs of the gaps between thresholds.
#
# With odds a = exp(eta - upper threshold) and b = exp(eta - lower threshold), a middle grade has the probability
# (b - a) / ((1 + a) (1 + b)). `table` holds three values for each grade: exp(-upper threshold), log(b - a) - eta,
# and the derivative of that log in the upper threshold. `d_table` holds the derivative in each threshold.

cdef inline vec threshold_gap(Class* each, int grade) noexcept nogil:
    return exponential(smaller(each.family[grade - 1], splat(5)))


cdef void prepare_ordinal(Model* model, Class* each) noexcept nogil:
    cdef int grade, top = model.n_family + 1
    cdef vec one = splat(1), threshold = splat(0), gap, within
    each.table[0] = one
    for grade in range(1, top):
        gap = threshold_gap(each, grade)
        within = gap * (one - gap * (splat(0.5) - gap * splat(1 / 6.0)))
        within = where_less(gap, splat(1e-3), within, one - exponential(-gap))
        each.table[3 * grade + 1], each.table[3 * grade + 2] = logarithm(within) - threshold, (one - within) / within
        threshold += gap
        each.table[3 * grade] = exponential(-threshold)
    each.table[3 * top + 1] = -threshold


cdef void add_ordinal_terms(Model* model, Outcome* outcome, Terms* out) noexcept nogil:
    cdef int n, grade = <int>outcome.value, top = model.n_family + 1, n_points = outcome.n_classes * outcome.count
    cdef bint at_end = grade == 0 or grade == top
    cdef vec* table = outcome.classes.table  # classes share their thresholds
    cdef vec one = splat(1), upper, lower, divisor, inverse
    cdef vec to_upper = table[3 * min(grade, top - 1)], to_lower = table[3 * max(grade - 1, 0)]
    cdef vec constant = table[3 * grade + 1], by_gap = table[3 * grade + 2], rises = splat(grade > 0)
    cdef Terms terms = out[0]
    terms.entries[0], terms.entries[1] = grade - 1, -1 if at_end else grade
    for n in range(n_points if at_end else 0):
        divisor = one + terms.exponentials[n] * to_upper
        lower = one / divisor
        multiply(terms.divisors + n, divisor)
        terms.logs[n] += rises * terms.eta[n] + constant
        terms.scores[n], terms.curvatures[n], terms.first[n] = lower + rises - one, lower * (one - lower), -lower
    for n in range(0 if at_end else n_points):
        upper, lower = one + terms.exponentials[n] * to_upper, one + terms.exponentials[n] * to_lower
        divisor = upper * lower
        inverse = one / divisor
        upper, lower = lower * inverse, upper * inverse
        multiply(terms.divisors + n, divisor)
        terms.logs[n] += terms.eta[n] + constant
        terms.scores[n], terms.curvatures[n] = upper + lower - one, upper * (one - upper) + lower * (one - lower)
        terms.first[n], terms.second[n] = -lower - by_gap, one - upper + by_gap


cdef void collect_ordinal(Model* model, Class* each) noexcept nogil:
    cdef int grade
    cdef vec above = splat(0)
    for grade in range(model.n_family, 0, -1):
        above += each.d_table[grade]
        each.family[model.n_full + grade - 1] += above * threshold_gap(each, grade)


cdef Family ORDINAL = Family(prepare_ordinal, add_ordinal_terms, collect_ordinal, True)
