# Cumulative logits. An outcome is its grade, counted from 0. `family` holds the logs of the gaps between thresholds.
#
# With odds a = exp(eta - upper threshold) and b = exp(eta - lower threshold), a middle grade has the probability
# (b - a) / ((1 + a) (1 + b)). Eta is counted from the grade's own centre, since a long scale spans more logits than
# an exponential can. `table` holds a `Grade` for each, and `d_table` the derivative in each threshold.

cdef struct Grade:
    vec centre  # between its thresholds; or its only one
    vec to_upper, to_lower  # from exp(eta) to a and b
    vec constant  # log(b - a) - eta
    vec by_gap  # that log's derivative in the upper threshold


cdef inline vec threshold_gap(Class* each, int grade) noexcept nogil:
    """Half of the widest stays well within LARGEST_PREDICTOR."""
    return exponential(smaller(each.family[grade - 1], splat(4)))


cdef void prepare_ordinal(Model* model, Class* each) noexcept nogil:
    cdef Grade* grades = <Grade*>each.table
    cdef int at, top = model.n_family + 1
    cdef vec one = splat(1), threshold = splat(0), gap, half, within
    for at in range(1, top):
        gap = threshold_gap(each, at)
        half, within = splat(0.5) * gap, gap * (one - gap * (splat(0.5) - gap * splat(1 / 6.0)))
        within = where_less(gap, splat(1e-3), within, one - exponential(-gap))
        grades[at].centre, grades[at].to_lower = threshold + half, exponential(half)
        grades[at].to_upper = one / grades[at].to_lower
        grades[at].constant, grades[at].by_gap = logarithm(within) + half, (one - within) / within
        threshold += gap
    grades[top].centre = threshold


cdef vec centre_of_grade(Model* model, real outcome) noexcept nogil:
    return (<Grade*>model.classes.table)[<int>outcome].centre


cdef void add_ordinal_terms(Model* model, Outcome* outcome, Terms* out) noexcept nogil:
    cdef int n, grade = <int>outcome.value, top = model.n_family + 1, n_points = outcome.n_classes * outcome.count
    cdef bint at_end = grade == 0 or grade == top
    cdef Grade own = (<Grade*>outcome.classes.table)[grade]  # classes share their thresholds
    cdef vec one = splat(1), rises = splat(grade > 0), upper, lower, divisor, inverse
    cdef Terms terms = out[0]
    terms.entries[0], terms.entries[1] = grade - 1, -1 if at_end else grade
    for n in range(n_points if at_end else 0):
        divisor = one + terms.exponentials[n]
        lower = one / divisor
        multiply(terms.divisors + n, divisor)
        terms.logs[n] += rises * terms.eta[n]
        terms.scores[n], terms.curvatures[n], terms.first[n] = lower + rises - one, lower * (one - lower), -lower
    for n in range(0 if at_end else n_points):
        upper, lower = one + terms.exponentials[n] * own.to_upper, one + terms.exponentials[n] * own.to_lower
        divisor = upper * lower
        inverse = one / divisor
        upper, lower = lower * inverse, upper * inverse
        multiply(terms.divisors + n, divisor)
        terms.logs[n] += terms.eta[n] + own.constant
        terms.scores[n], terms.curvatures[n] = upper + lower - one, upper * (one - upper) + lower * (one - lower)
        terms.first[n], terms.second[n] = -lower - own.by_gap, one - upper + own.by_gap


cdef void collect_ordinal(Model* model, Class* each) noexcept nogil:
    cdef int grade
    cdef vec above = splat(0)
    for grade in range(model.n_family, 0, -1):
        above += each.d_table[grade]
        each.family[model.n_full + grade - 1] += above * threshold_gap(each, grade)


cdef Family ORDINAL = Family(prepare_ordinal, add_ordinal_terms, collect_ordinal, centre_of_grade, True)
