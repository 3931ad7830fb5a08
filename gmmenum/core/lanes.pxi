# Arithmetic on `vec`. Cython takes it for a double; the C compiler runs one start in each lane.

cdef extern from "lanes.h" nogil:
    ctypedef double real
    ctypedef double vec
    const int LANES
    const int MANTISSA_BITS
    const real ROUNDER
    vec splat(real value)
    vec larger(vec a, vec b)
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
    """By log m = 2 atanh((m - 1) / (m + 1)), with m moved into [1/sqrt 2, sqrt 2]."""
    cdef int term
    cdef vec ratio = (product.mantissa - SQRT2) / (product.mantissa + SQRT2)
    cdef vec series = splat(0)
    for term in range(exp2_terms() - 2, -1, -1):
        series = series * (ratio * ratio) + splat(2.0 / (2 * term + 1))
    return series * ratio + (product.exponent + splat(0.5)) * LN2


cdef inline vec magnitude(vec value) noexcept nogil:
    return larger(value, -value)


cdef inline real* lanes_of(vec* value) noexcept nogil:
    return <real*>value


cdef inline bint any_above(vec value, double limit) noexcept nogil:
    cdef int lane
    for lane in range(LANES):
        if lanes_of(&value)[lane] > limit:
            return True
    return False


cdef inline void clear(vec* values, Py_ssize_t count) noexcept nogil:
    memset(values, 0, count * sizeof(vec))


cdef inline vec dot(vec* a, vec* b, int count) noexcept nogil:
    cdef int i
    cdef vec total = splat(0)
    for i in range(count):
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
