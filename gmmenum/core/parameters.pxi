# From free parameters to each class's means and variances, and back for the gradient.
# Free parameters fill "slots" through a sparse linear map, which is how every constraint is expressed.

cdef struct Class:
    # Pointers into the slots. A slot's derivative lies n_slots further on.
    vec* means  # (q,)
    vec* effects  # (q, n_covariates)
    vec* direct  # (n_columns, n_covariates + 1), or NULL
    vec* root  # (r, r): Psi = root root'
    vec* deviations  # (n_columns,): theta = floor + deviation**2
    vec* logits  # (n_covariates + 1,)
    Covariance* covariance


cdef struct Model:
    int n_classes, n_covariances, n_factors, n_random, n_covariates, n_columns
    int n_parameters, n_slots, n_links
    bint only_means_differ, only_factors_differ, shared_effects
    const int* links  # (n_links, 2): slot, parameter
    real* link_weights
    real* floors
    vec* slots
    vec* residual_precisions
    vec* log_residuals
    Class* classes


cdef int build_model(Model* model, Arena arena, wiring, Sample sample) except -1:
    cdef const int[:, ::1] offsets = wiring.offsets
    cdef const int[:, ::1] links = wiring.links
    cdef const double[::1] weights = wiring.weights
    cdef const double[::1] floors = wiring.floors
    cdef int i, k, n_columns = sample.n_columns
    cdef Class* each
    cdef Covariance* cov
    model.n_classes, model.n_links = offsets.shape[0], links.shape[0]
    model.n_factors, model.n_covariates, model.n_columns = sample.n_factors, sample.n_covariates, n_columns
    model.n_random, model.n_parameters, model.n_slots = wiring.n_random, wiring.n_parameters, wiring.n_slots
    model.links = &links[0, 0]
    model.link_weights = arena.reals(model.n_links + n_columns)
    model.floors = model.link_weights + model.n_links
    for i in range(model.n_links):
        model.link_weights[i] = weights[i]
    for i in range(n_columns):
        model.floors[i] = floors[i]

    k = model.n_classes - 1
    model.n_covariances = 1 if offsets[k, 3] == offsets[0, 3] and offsets[k, 4] == offsets[0, 4] else k + 1
    model.shared_effects = offsets[k, 1] == offsets[0, 1]
    model.only_means_differ = model.n_covariances == 1 and model.shared_effects
    model.only_factors_differ = offsets[k, 2] == offsets[0, 2] and offsets[k, 4] == offsets[0, 4]
    model.residual_precisions = arena.vectors(2 * n_columns)
    model.log_residuals = model.residual_precisions + n_columns
    model.slots = arena.vectors(2 * model.n_slots + model.n_covariances * n_columns * (3 + MOST_FACTORS))
    model.classes = <Class*>arena.take(model.n_classes * sizeof(Class))
    cov = <Covariance*>arena.take(model.n_covariances * sizeof(Covariance))
    for k in range(model.n_covariances):
        cov[k].theta = model.slots + 2 * model.n_slots + k * n_columns * (3 + MOST_FACTORS)
        cov[k].d_theta = cov[k].theta + n_columns
        cov[k].precision = cov[k].d_theta + n_columns
        cov[k].gain = cov[k].precision + n_columns
    for k in range(model.n_classes):
        each = model.classes + k
        each.means = model.slots + offsets[k, 0]
        each.effects = model.slots + offsets[k, 1]
        each.direct = model.slots + offsets[k, 2] if offsets[k, 2] >= 0 else NULL
        each.root = model.slots + offsets[k, 3]
        each.deviations = model.slots + offsets[k, 4]
        each.logits = model.slots + offsets[k, 5]
        each.covariance = cov + k % model.n_covariances
    return 0


cdef void set_parameters(Model* model, vec* parameters) noexcept nogil:
    cdef int i, k, a, b, r = model.n_random
    cdef Class* each
    clear(model.slots, model.n_slots)
    for i in range(model.n_links):
        model.slots[model.links[2 * i]] += parameters[model.links[2 * i + 1]] * model.link_weights[i]
    for k in range(model.n_covariances):
        each = model.classes + k
        for a in range(r):
            for b in range(r):
                each.covariance.psi[a * r + b] = dot(each.root + a * r, each.root + b * r, r)
        for i in range(model.n_columns):
            each.covariance.theta[i] = each.deviations[i] * each.deviations[i] + model.floors[i]


cdef bint is_steeper(Model* model, double limit) noexcept nogil:
    """Whether the log odds of any two classes, in any lane, change faster than this with the first covariate."""
    cdef vec highest = splat(0), lowest = splat(0)
    cdef int k
    for k in range(1, model.n_classes):
        highest = larger(highest, model.classes[k].logits[0])
        lowest = -larger(-lowest, -model.classes[k].logits[0])
    return any_above(highest - lowest, limit)


cdef void clear_gradient(Model* model) noexcept nogil:
    cdef int k
    clear(model.slots + model.n_slots, model.n_slots)
    for k in range(model.n_covariances):
        clear(model.classes[k].covariance.d_psi, model.n_random * model.n_random)
        clear(model.classes[k].covariance.d_theta, model.n_columns)


cdef void collect_gradient(Model* model, vec* gradient) noexcept nogil:
    cdef int i, k, a, b, r = model.n_random, shift = model.n_slots
    cdef Class* each
    cdef vec symmetric
    for k in range(model.n_covariances):
        each = model.classes + k
        for a in range(r):
            for i in range(r):
                symmetric = (each.covariance.d_psi[a * r + i] + each.covariance.d_psi[i * r + a]) * splat(0.5)
                for b in range(r):
                    each.root[shift + a * r + b] += symmetric * each.root[i * r + b]
        for i in range(model.n_columns):
            each.deviations[shift + i] += each.covariance.d_theta[i] * each.deviations[i]
    clear(gradient, model.n_parameters)
    for i in range(model.n_links):
        gradient[model.links[2 * i + 1]] += model.slots[shift + model.links[2 * i]] * model.link_weights[i]


cdef inline void subtract_mean(Model* model, Class* each, Group* group, vec* row, vec* error, int q) noexcept nogil:
    """error = outcomes - mean. It is linear in `row`, which may therefore be a weighted sum of rows."""
    cdef vec factors[MOST_FACTORS]
    cdef vec value
    cdef int j, a, n_covariates = model.n_covariates, n_waves = group.n_waves
    cdef vec* predictors = row + n_waves
    cdef real* loadings = group.loadings
    for a in range(q):
        factors[a] = each.means[a] * predictors[n_covariates]
    for j in range(n_covariates):
        for a in range(q):
            factors[a] += each.effects[a * n_covariates + j] * predictors[j]
    for j in range(n_waves):
        value = row[j]
        for a in range(q):
            value -= factors[a] * loadings[j * q + a]
        error[j] = value
    if each.direct:
        for j in range(n_waves):
            error[j] -= dot(each.direct + group.waves[j] * (n_covariates + 1), predictors, n_covariates + 1)


cdef inline void project(Model* model, Group* group, Solved solved, vec* coefficients, int q) noexcept nogil:
    """The coefficients on a row that give solved' (outcomes - class 0's mean)."""
    cdef int j, a, n_covariates = model.n_covariates, n_waves = group.n_waves
    cdef Class* first = model.classes
    cdef vec total
    for j in range(n_waves):
        coefficients[j] = solved.waves[j]
    coefficients += n_waves
    for j in range(n_covariates):
        total = splat(0)
        for a in range(q):
            total -= solved.factors[a] * first.effects[a * n_covariates + j]
        coefficients[j] = total
    coefficients[n_covariates] = -dot(solved.factors, first.means, q)
    for a in range(n_covariates + 1 if first.direct else 0):
        total = coefficients[a]
        for j in range(n_waves):
            total -= solved.waves[j] * first.direct[group.waves[j] * (n_covariates + 1) + a]
        coefficients[a] = total


cdef inline void add_factor_gradient(
    Model* model, Class* each, vec* pull, vec* predictors, vec weight, int q
) noexcept nogil:
    cdef int j, a, n_covariates = model.n_covariates, shift = model.n_slots
    cdef vec value
    for a in range(q):
        value = weight * pull[a]
        each.means[shift + a] += value * predictors[n_covariates]
        for j in range(n_covariates):
            each.effects[shift + a * n_covariates + j] += value * predictors[j]


cdef inline void add_mean_gradient(
    Model* model, Class* each, Group* group, Solved solved, vec* row, vec weight, int q
) noexcept nogil:
    """Add the derivatives of weight * solved' mean(row)."""
    cdef int j, a, n_covariates = model.n_covariates, n_waves = group.n_waves, shift = model.n_slots
    cdef vec* predictors = row + n_waves
    cdef vec* d_direct
    cdef vec value
    add_factor_gradient(model, each, solved.factors, predictors, weight, q)
    if each.direct:
        for j in range(n_waves):
            value = weight * solved.waves[j]
            d_direct = each.direct + shift + group.waves[j] * (n_covariates + 1)
            for a in range(n_covariates + 1):
                d_direct[a] += value * predictors[a]
