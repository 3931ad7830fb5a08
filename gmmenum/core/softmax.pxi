# The loop over people, where nearly all the time goes. Each step runs over a whole block of people before the next
# begins, which keeps chains of dependent operations short. Arrays of TILE values live in registers.

cdef enum:
    HALF_TILE = 4
    BLOCK = 8 * TILE


cdef inline int whole_tiles(int n_people) noexcept nogil:
    """The rows of the next block."""
    return (min(n_people, BLOCK) + TILE - 1) // TILE * TILE


cdef inline void find_logits(
    real* features, int count, int stride, int n_features, vec* coefficients, vec* logits
) noexcept nogil:
    cdef vec value[TILE]
    cdef int i, f, tile
    for tile in range(count // TILE):
        for i in range(TILE):
            value[i] = coefficients[n_features - 1]
        for f in range(n_features - 1):
            for i in range(TILE):
                value[i] += coefficients[f] * features[i * stride + f]
        for i in range(TILE):
            logits[tile * TILE + i] = value[i]
        features += TILE * stride


cdef inline bint may_overflow(vec* logits, int n_tiles, int n_rivals) noexcept nogil:
    """Whether the product of four people's totals could, with up to 32 classes."""
    cdef vec top[HALF_TILE]
    cdef int i, k, tile
    for i in range(HALF_TILE):
        top[i] = splat(0)
    for k in range(n_rivals):
        for tile in range(n_tiles):
            for i in range(HALF_TILE):
                top[i] = larger(larger(logits[tile * TILE + i], logits[tile * TILE + HALF_TILE + i]), top[i])
        logits += BLOCK
    return any_above(larger(larger(top[0], top[1]), larger(top[2], top[3])), 26 if sizeof(real) == 4 else 200)


cdef inline void shift_logits(vec* logits, int n_rivals, vec* totals, Product* evidence, real* weights) noexcept nogil:
    """Shifting by a whole number guards against overflow and gives class 0 its term without a series."""
    cdef vec top[TILE]
    cdef int i, k
    for i in range(TILE):
        top[i] = larger(logits[i], splat(0))
    for k in range(1, n_rivals):
        for i in range(TILE):
            top[i] = larger(logits[k * BLOCK + i], top[i])
    for i in range(TILE):
        top[i] = (top[i] + ROUNDER) - ROUNDER
        totals[i] = scale_by_power(splat(1), larger(ROUNDER - top[i], negligible_power() + ROUNDER))
    for k in range(n_rivals):
        for i in range(TILE):
            logits[k * BLOCK + i] -= top[i]
    for i in range(TILE if weights else 0):
        top[i] *= weights[i]
    evidence.exponent += tile_sum(top)


cdef inline vec tile_sum(vec* v) noexcept nogil:
    return ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]))


cdef inline void add_terms(vec* logits, vec* totals) noexcept nogil:
    cdef vec term[HALF_TILE]
    cdef int i
    for i in range(HALF_TILE):
        term[i] = logits[i]
    exp2(term, HALF_TILE)
    for i in range(HALF_TILE):
        logits[i] = term[i]
        totals[i] += term[i]


cdef inline void invert_totals(vec* totals, Product* evidence) noexcept nogil:
    """Two people share a division."""
    cdef vec both[HALF_TILE]
    cdef vec inverse
    cdef int i
    for i in range(HALF_TILE):
        both[i] = totals[2 * i] * totals[2 * i + 1]
        inverse = splat(1) / both[i]
        totals[2 * i], totals[2 * i + 1] = inverse * totals[2 * i + 1], inverse * totals[2 * i]
    multiply(evidence, both[0] * both[1])
    multiply(evidence, both[2] * both[3])


cdef void invert_weighted_totals(vec* totals, int n_tiles, Product* evidence, real* weights) noexcept nogil:
    cdef vec logs[TILE]
    cdef int i, tile
    for tile in range(n_tiles):
        for i in range(TILE):
            logs[i] = logarithm(totals[i]) * weights[i]
            totals[i] = splat(weights[i]) / totals[i]
        evidence.exponent += tile_sum(logs) * LOG2_E
        totals += TILE
        weights += TILE


cdef inline void find_posteriors(
    vec* terms, int n_people, int n_rivals, vec* totals, Product* evidence, real* weights
) noexcept nogil:
    """From a block's logits, in powers of two. A person's weight times a rival's posterior is then terms * totals."""
    cdef int i, k, tile, n_tiles = whole_tiles(n_people) // TILE
    # Rows that only fill the last tile go wholly to class 0, and so add nothing.
    for k in range(n_rivals):
        for i in range(n_people, n_tiles * TILE):
            terms[k * BLOCK + i] = negligible_power()
    if may_overflow(terms, n_tiles, n_rivals):
        for tile in range(n_tiles):
            i = tile * TILE
            shift_logits(terms + i, n_rivals, totals + i, evidence, weights + i if weights else NULL)
    else:
        for tile in range(n_tiles):
            for i in range(TILE):
                totals[tile * TILE + i] = splat(1)
    for k in range(n_rivals):
        for tile in range(2 * n_tiles):
            add_terms(terms + k * BLOCK + tile * HALF_TILE, totals + tile * HALF_TILE)
    if weights:
        invert_weighted_totals(totals, n_tiles, evidence, weights)
        return
    for tile in range(n_tiles):
        invert_totals(totals + tile * TILE, evidence)


cdef inline void add_weighted(
    real* features, int count, int stride, int n_features, vec* weights, vec* factors, vec* sums
) noexcept nogil:
    """Add up the rows, times their `weights` and any `factors`."""
    cdef vec share[TILE]
    cdef vec even, odd
    cdef int i, f, tile
    for tile in range(count // TILE):
        for i in range(TILE):
            share[i] = weights[tile * TILE + i] * factors[tile * TILE + i] if factors else weights[tile * TILE + i]
        sums[n_features - 1] += tile_sum(share)
        for f in range(n_features - 1):
            even = sums[f] + share[0] * features[f]
            odd = share[1] * features[stride + f]
            for i in range(1, HALF_TILE):
                even += share[2 * i] * features[2 * i * stride + f]
                odd += share[2 * i + 1] * features[(2 * i + 1) * stride + f]
            sums[f] = even + odd
        features += TILE * stride


cdef inline vec softmax_sums_of_width(
    real* features, real* weights, int n_people, int width, int n_rivals, vec* coefficients, vec* sums, vec* terms
) noexcept nogil:
    cdef Product evidence
    cdef vec totals[BLOCK]
    cdef int i, k, count
    start_product(&evidence)
    for i in range(n_rivals * width):
        coefficients[i] *= LOG2_E
        sums[i] = splat(0)
    while n_people > 0:
        count = whole_tiles(n_people)
        for k in range(n_rivals):
            find_logits(features, count, width, width, coefficients + k * width, terms + k * BLOCK)
        find_posteriors(terms, n_people, n_rivals, totals, &evidence, weights)
        for k in range(n_rivals):
            add_weighted(features, count, width, width, terms + k * BLOCK, totals, sums + k * width)
        features += BLOCK * width
        weights += BLOCK if weights else 0
        n_people -= BLOCK
    return log_of(&evidence)


cdef vec softmax_sums(
    real* features, real* weights, int n_people, int n_features, int n_rivals, vec* coefficients, vec* sums, vec* scratch
) noexcept nogil:
    """Return the sum over people, with any weights, of log(1 + sum_k exp(coefficients[k] . features)).

    features is (n_people, n_features), ends with the constant 1, and is followed by TILE more rows of finite numbers.
    The rivals are the classes after class 0. Their coefficients are used up; sums[k] receives the features weighted
    by rival k's posterior. scratch holds n_rivals * BLOCK values.
    """
    if n_features == 2:
        return softmax_sums_of_width(features, weights, n_people, 2, n_rivals, coefficients, sums, scratch)
    return softmax_sums_of_width(features, weights, n_people, n_features, n_rivals, coefficients, sums, scratch)


cdef inline vec normalise(vec* log_weights, int count) noexcept nogil:
    """Turn log weights into probabilities, in place, and return the log of their total."""
    cdef vec top = log_weights[0]
    cdef vec total = splat(0)
    cdef int k
    if count == 1:
        log_weights[0] = splat(1)
        return top
    for k in range(1, count):
        top = larger(top, log_weights[k])
    for k in range(count):
        log_weights[k] = (log_weights[k] - top) * LOG2_E
        exp2(log_weights + k, 1)
        total += log_weights[k]
    top += logarithm(total)
    total = splat(1) / total
    for k in range(count):
        log_weights[k] *= total
    return top
