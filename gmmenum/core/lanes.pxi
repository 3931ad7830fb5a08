# Arithmetic on `vec`. Cython takes it for a number; the C compiler runs one start in each lane.

cdef extern from "lanes.h" nogil:
    ctypedef double real
    ctypedef long double vec  # so that it outranks `real` in mixed arithmetic
    const int LANES
    const int MANTISSA_BITS
    const real ROUNDER
    vec splat(real value)
    vec larger(vec a, vec b)
    vec square_root(vec value)
    vec where_less(vec a, vec b, vec yes, vec no)
    vec scale_by_power(vec value, vec rounded)
    vec exponent_of(vec value)
    vec mantissa_of(vec value)

cdef enum:
    TILE = 8

cdef real LN2 = np.log(2)
cdef real LOG2_E = 1 / np.log(2)
cdef real SQRT2 = np.sqrt(2)
cdef real LOG_2PI = np.log(2 * np.pi)
cdef real EXP2_SERIES[12]


cdef inline int exp2_terms() noexcept nogil:
    return 6 if sizeof(real) == 4 else 12


cdef fit_exp2_series():
    """Interpolating at Chebyshev nodes of [-1/2, 1/2] is accurate to the last bit or two."""
    nodes = np.cos(np.pi * (np.arange(exp2_terms()) + 0.5) / exp2_terms()) / 2
    for power, value in enumerate(np.linalg.solve(np.vander(nodes, increasing=True), 2**nodes)):
        EXP2_SERIES[power] = value


fit_exp2_series()


cdef inline vec negligible_power() noexcept nogil:
    """Powers of two are cut off here, well clear of the slow subnormal numbers."""
    return splat(-50 if sizeof(real) == 4 else -300)


cdef inline void exp2(vec* powers, int count) noexcept nogil:
    """In place, for at most TILE values. Taking them in step hides each operation's latency."""
    cdef vec rounded[TILE]
    cdef vec fraction[TILE]
    cdef int i, term
    for i in range(count):
        fraction[i] = larger(powers[i], negligible_power())
        rounded[i] = fraction[i] + ROUNDER
    for i in range(count):
        fraction[i] -= rounded[i] - ROUNDER
        powers[i] = splat(EXP2_SERIES[exp2_terms() - 1])
    for term in range(exp2_terms() - 2, -1, -1):
        for i in range(count):
            powers[i] = powers[i] * fraction[i] + EXP2_SERIES[term]
    for i in range(count):
        powers[i] = scale_by_power(powers[i], rounded[i])


cdef inline vec smaller(vec a, vec b) noexcept nogil:
    return -larger(-a, -b)


cdef inline vec exponential(vec value) noexcept nogil:
    """For values up to 80, which single precision can hold."""
    value *= LOG2_E
    exp2(&value, 1)
    return value


cdef inline vec twice_atanh(vec ratio) noexcept nogil:
    """log m, where ratio = (m - 1) / (m + 1) and m lies in [1/sqrt 2, sqrt 2]."""
    cdef int term
    cdef vec series = splat(2.0 / (2 * exp2_terms() - 3))
    for term in range(exp2_terms() - 3, -1, -1):
        series = series * (ratio * ratio) + splat(2.0 / (2 * term + 1))
    return series * ratio


cdef inline vec logarithm(vec value) noexcept nogil:
    cdef vec mantissa = mantissa_of(value)
    return twice_atanh((mantissa - SQRT2) / (mantissa + SQRT2)) + (exponent_of(value) + splat(0.5)) * LN2


cdef inline vec log_one_plus(vec value) noexcept nogil:
    """For values of 0 or more. A tiny one keeps its digits."""
    cdef vec total = splat(1) + value, limit = splat(SQRT2)
    cdef vec mantissa = mantissa_of(total)
    cdef vec ratio = where_less(total, limit, value, mantissa - limit)
    ratio /= where_less(total, limit, value + splat(2), mantissa + limit)
    return twice_atanh(ratio) + where_less(total, limit, splat(0), (exponent_of(total) + splat(0.5)) * LN2)


cdef struct Product:
    # mantissa * 2**exponent: a sum of logarithms for the price of one.
    vec mantissa
    vec exponent


cdef inline void start_product(Product* product) noexcept nogil:
    product.mantissa = splat(1)
    product.exponent = splat(0)


cdef inline void multiply(Product* product, vec factor) noexcept nogil:
    factor = factor * product.mantissa
    product.exponent += exponent_of(factor)
    product.mantissa = mantissa_of(factor)


cdef inline vec log_of(Product* product) noexcept nogil:
    return logarithm(product.mantissa) + product.exponent * LN2


cdef inline vec magnitude(vec value) noexcept nogil:
    return larger(value, -value)


cdef inline real* lanes_of(vec* value) noexcept nogil:
    return <real*>value


cdef inline bint any_above(vec value, double limit) noexcept nogil:
    cdef int lane, found = 0
    for lane in range(LANES):
        found |= lanes_of(&value)[lane] > <real>limit
    return found


cdef inline void clear(vec* values, Py_ssize_t count) noexcept nogil:
    memset(values, 0, count * sizeof(vec))


cdef inline vec dot(vec* a, vec* b, int count) noexcept nogil:
    cdef int i
    cdef vec total = a[0] * b[0] if count else splat(0)
    for i in range(1, count):
        total += a[i] * b[i]
    return total


cdef class Arena:
    """Zeroed memory, aligned for `vec`, that lives as long as this object."""

    cdef list blocks

    def __cinit__(self):
        self.blocks = []

    cdef void* take(self, Py_ssize_t n_bytes) except NULL:
        cdef bytearray block = bytearray(n_bytes + 64)
        self.blocks.append(block)
        return <void*>((<size_t><char*>block + 63) & ~<size_t>63)

    cdef vec* vectors(self, Py_ssize_t count) except NULL:
        return <vec*>self.take(count * sizeof(vec))

    cdef real* reals(self, Py_ssize_t count) except NULL:
        return <real*>self.take(count * sizeof(real))


cdef real* reals_from(Arena arena, const double[::1] values, Py_ssize_t padding=0) except NULL:
    cdef Py_ssize_t i
    cdef real* copy = arena.reals(values.shape[0] + padding)
    for i in range(values.shape[0]):
        copy[i] = values[i]
    return copy
