# The loop over people, where nearly all the time goes.


cdef inline void softmax_tile(
    real* features, int n_features, int n_rivals, vec* coefficients, vec* sums, vec* scratch,
    Product* evidence, int n_people,
) noexcept nogil:
    # n_people is a constant at each call, so these arrays live in registers.
    cdef vec value[TILE]
    cdef vec top[TILE]
    cdef vec term[TILE]
    cdef vec coefficient, even, odd, product
    cdef int i, k, f
    cdef int constant = n_features - 1

    for i in range(n_people):
        top[i] = splat(0)
    for k in range(n_rivals):
        for i in range(n_people):
            value[i] = coefficients[k * n_features + constant]
        for f in range(constant):
            coefficient = coefficients[k * n_features + f]
            for i in range(n_people):
                value[i] += coefficient * features[i * n_features + f]
        for i in range(n_people):
            scratch[k * TILE + i] = value[i]
            top[i] = larger(top[i], value[i])

    # Shifting by a whole number guards against overflow and gives class 0 its term without a series.
    even = splat(0)
    for i in range(n_people):
        top[i] = (top[i] + ROUNDER) - ROUNDER
        even += top[i]
        value[i] = scale_by_power(splat(1), larger(-top[i], negligible_power()) + ROUNDER)
    evidence.exponent += even
    for k in range(n_rivals):
        for i in range(n_people):
            term[i] = scratch[k * TILE + i] - top[i]
        exp2(term, n_people)
        for i in range(n_people):
            scratch[k * TILE + i] = term[i]
            value[i] += term[i]
    product = splat(1)
    for i in range(n_people):
        product *= value[i]
        top[i] = splat(1) / value[i]
    multiply(evidence, product)

    for k in range(n_rivals):
        even = splat(0)
        for i in range(n_people):
            value[i] = scratch[k * TILE + i] * top[i]
            even += value[i]
        sums[k * n_features + constant] += even
        for f in range(constant):
            even = sums[k * n_features + f] + value[0] * features[f]
            if n_people > 1:
                odd = value[1] * features[n_features + f]
                for i in range(1, n_people // 2):
                    even += value[2 * i] * features[2 * i * n_features + f]
                    odd += value[2 * i + 1] * features[(2 * i + 1) * n_features + f]
                even += odd
            sums[k * n_features + f] = even


cdef vec softmax_sums(
    real* features, int n_people, int n_features, int n_rivals, vec* coefficients, vec* sums, vec* scratch
) noexcept nogil:
    """Return the sum over people of log(1 + sum_k exp(coefficients[k] . features)).

    features is (n_people, n_features) and ends with the constant 1. The rivals are the classes after
    class 0. Their coefficients are used up; sums[k] receives the features weighted by rival k's share.
    """
    cdef Product evidence
    cdef int i, person = 0
    start_product(&evidence)
    for i in range(n_rivals * n_features):
        coefficients[i] *= LOG2_E
        sums[i] = splat(0)
    while person + TILE <= n_people:
        softmax_tile(features + person * n_features, n_features, n_rivals, coefficients, sums, scratch, &evidence, TILE)
        person += TILE
    while person < n_people:
        softmax_tile(features + person * n_features, n_features, n_rivals, coefficients, sums, scratch, &evidence, 1)
        person += 1
    return log_of(&evidence)


cdef inline vec normalise(vec* log_weights, int count) noexcept nogil:
    """Turn log weights into shares, in place, and return the log of their total."""
    cdef Product evidence
    cdef vec top = log_weights[0]
    cdef vec total = splat(0)
    cdef int k
    for k in range(1, count):
        top = larger(top, log_weights[k])
    for k in range(count):
        log_weights[k] = (log_weights[k] - top) * LOG2_E
        exp2(log_weights + k, 1)
        total += log_weights[k]
    start_product(&evidence)
    multiply(&evidence, total)
    total = splat(1) / total
    for k in range(count):
        log_weights[k] *= total
    return top + log_of(&evidence)
