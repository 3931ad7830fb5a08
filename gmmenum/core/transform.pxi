# The estimated transform g(y) = y - bend h(y), for a fixed curve h whose slope lies between -1 and 1.
#
# The model is then linear in h(y), which comes as the last time-varying covariate, so every fast path serves it.
# Only the Jacobian is new. `auxiliary` holds h'(y), or +-2 for a censored outcome, and bend = p / sqrt(1 + p^2).

cdef inline bint is_censored(real auxiliary) noexcept nogil:
    return fabs(auxiliary) > 1.5


cdef inline vec* bends(Model* model) noexcept nogil:
    return model.classes.varying + (model.n_varying - 1) * model.n_columns


cdef void prepare_transform(Model* model) noexcept nogil:
    cdef int j
    cdef vec value = bends(model)[0]
    value /= square_root(splat(1) + value * value)
    for j in range(model.n_columns):
        bends(model)[j] = value


cdef vec add_jacobian(Model* model, Group* group) noexcept nogil:
    cdef int i, j
    cdef real* slopes = group.auxiliary
    cdef Product product
    cdef vec bend = bends(model)[0], total = splat(0), by_bend = splat(0), slope, own
    start_product(&product)
    for i in range(group.n_people):
        own = splat(0)
        for j in range(group.n_waves):
            if is_censored(slopes[j]):
                continue
            slope = splat(1) - bend * slopes[j]
            own -= splat(slopes[j]) / slope
            multiply(&product, slope)
        by_bend += own * weight_of(group, i)
        if group.weights:
            total += log_of(&product) * group.weights[i]
            start_product(&product)
        slopes += group.n_waves
    bends(model)[model.n_full] += by_bend
    return total if group.weights else log_of(&product)


cdef void collect_transform(Model* model) noexcept nogil:
    cdef int j
    cdef vec rest = larger(splat(1) - bends(model)[0] * bends(model)[0], splat(0))
    for j in range(model.n_columns):
        bends(model)[model.n_full + j] *= rest * square_root(rest)
