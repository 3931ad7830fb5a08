# The normal distribution function, far into either tail.
#
# For x >= 0, Phi(-x) exp(x^2 / 2) (x + 4) is a polynomial in t = (x - 4) / (x + 4), to the last digits.

cdef real MILLS_SERIES[22]
cdef real INVERSE_SQRT_2PI = 1 / np.sqrt(2 * np.pi)


cdef inline int mills_terms() noexcept nogil:
    return 9 if sizeof(real) == 4 else 22


cdef double scaled_tail(double x):
    cdef double fraction = x
    if x < 6:
        return erfc(x / sqrt(2)) / 2 * exp(x * x / 2)
    for depth in range(40, 0, -1):  # Laplace's continued fraction
        fraction = x + depth / fraction
    return 1 / (fraction * sqrt(2 * np.pi))


cdef fit_mills_series():
    nodes = np.cos(np.pi * (np.arange(mills_terms()) + 0.5) / mills_terms())
    values = [scaled_tail(x) * (x + 4) for x in 4 * (1 + nodes) / (1 - nodes)]
    for power, value in enumerate(np.linalg.solve(np.vander(nodes, increasing=True), values)):
        MILLS_SERIES[power] = value


fit_mills_series()


cdef struct NormalCdf:
    # Phi = exp(exponent) / divisor
    vec exponent
    vec divisor
    vec hazard  # phi / Phi


cdef inline NormalCdf normal_cdf(vec z) noexcept nogil:
    cdef NormalCdf result
    cdef int term
    cdef vec zero = splat(0), one = splat(1), exponent = splat(-0.5) * z * z
    cdef vec inverse = one / (magnitude(z) + splat(4)), density = exponential(exponent)
    cdef vec t = one - splat(8) * inverse, tail = splat(MILLS_SERIES[mills_terms() - 1])
    for term in range(mills_terms() - 2, -1, -1):
        tail = tail * t + MILLS_SERIES[term]
    tail *= inverse
    result.exponent = where_less(z, zero, exponent, zero)
    result.divisor = one / where_less(z, zero, tail, one - tail * density)
    result.hazard = where_less(z, zero, one, density) * result.divisor * INVERSE_SQRT_2PI
    return result
