# From the free parameters to each class's means and variances, and back for the gradient.
# The full parameter vector is a constant plus a sparse matrix times the free parameters. That is every constraint.

cdef enum Autocorrelation:
    INDEPENDENT
    SIGNED  # rho = p / sqrt(1 + p^2), where times are whole steps apart
    POSITIVE  # rho = exp(-1 / p^2)


cdef struct Class:
    # Pointers into the full vector, in the order of constraints.PARTS. An entry's derivative lies n_full further on.
    vec* means  # (q,)
    vec* effects  # (q, n_covariates)
    vec* direct  # (n_columns, n_covariates + 1), or NULL
    vec* varying  # (n_varying, n_columns)
    vec* scores  # (n_columns,): added to the second column of the loadings; or NULL
    vec* cholesky  # (r, r): Psi = cholesky cholesky'
    vec* residual_sds  # (n_columns,): theta = floor + sd**2
    vec* autocorrelation  # (1,)
    vec* family  # the family's own parameters
    vec* logits  # (n_covariates + 1,)
    Covariance* covariance
    vec* table  # what the family works out from its parameters, and then the derivatives in those values
    vec* d_table


cdef struct Model:
    int n_classes, n_covariances, n_factors, n_random, n_covariates, n_columns, n_varying, most_waves
    int n_parameters, n_full, n_links, n_family, table_size
    bint only_means_differ, only_factors_differ, shared_effects, has_scores, has_transform
    bint has_tails, has_skew, has_dispersion, has_zeros
    Autocorrelation autocorrelation
    const int* links  # (n_links, 2): entry of the full vector, free parameter
    real* link_weights
    real* constants
    real* floors
    vec* full
    vec* loadings  # of the group at hand
    vec* residual_precisions
    vec* log_residuals
    Class* classes


cdef int build_model(Model* model, Arena arena, constraints, Sample sample) except -1:
    cdef const int[:, ::1] offsets = constraints.offsets
    cdef const int[:, ::1] links = constraints.links
    cdef int i, k, n_columns = sample.n_columns, n_waves = sample.most_waves, q = sample.n_factors
    cdef vec** parts
    cdef Covariance* cov
    model.n_classes, model.n_links, model.most_waves = offsets.shape[0], links.shape[0], n_waves
    model.n_factors, model.n_covariates, model.n_columns = q, sample.n_covariates, n_columns
    model.n_random, model.n_parameters = constraints.n_random, constraints.n_parameters
    model.n_full, model.n_varying, model.n_family = len(constraints.constants), sample.n_varying, constraints.n_family
    model.links, model.link_weights = &links[0, 0], reals_from(arena, constraints.weights)
    model.constants, model.floors = reals_from(arena, constraints.constants), reals_from(arena, constraints.floors)

    features, differing = constraints.features, constraints.differing
    model.has_scores, model.has_transform = "scores" in features, "transform" in features
    model.has_tails, model.has_skew = "tails" in features, "skew" in features
    model.has_dispersion, model.has_zeros = "dispersion" in features, "zeros" in features
    model.autocorrelation = SIGNED if "signed" in features else POSITIVE if "positive" in features else INDEPENDENT
    model.n_covariances = 1 if differing.isdisjoint(("cholesky", "residual_sds")) else model.n_classes
    model.shared_effects = "effects" not in differing
    model.only_means_differ = differing <= {"means", "logits"}
    model.only_factors_differ = differing <= {"means", "logits", "effects", "cholesky"}

    model.table_size = max(3 * max(n_columns, n_waves, 24) + 8, 5 * (model.n_family + 2))
    model.full = arena.vectors(2 * model.n_full)
    model.loadings = arena.vectors(n_waves * q + 2 * n_columns)
    model.residual_precisions = model.loadings + n_waves * q
    model.log_residuals = model.residual_precisions + n_columns
    cov = <Covariance*>arena.take(model.n_covariances * sizeof(Covariance))
    for k in range(model.n_covariances):
        build_covariance(cov + k, arena, model)
    model.classes = <Class*>arena.take(model.n_classes * sizeof(Class))
    cdef vec* tables = arena.vectors(2 * model.table_size * model.n_classes)
    for k in range(model.n_classes):
        parts = <vec**>(model.classes + k)
        for i in range(offsets.shape[1]):
            parts[i] = model.full + offsets[k, i] if offsets[k, i] >= 0 else NULL
        model.classes[k].covariance = cov + k % model.n_covariances
        model.classes[k].table = tables + 2 * k * model.table_size
        model.classes[k].d_table = model.classes[k].table + model.table_size
    return 0


cdef int build_covariance(Covariance* cov, Arena arena, Model* model) except -1:
    cdef int n_columns = model.n_columns, n_waves = model.most_waves
    cov.autocorrelated, cov.has_scores = model.autocorrelation != INDEPENDENT, model.has_scores
    cov.theta = arena.vectors(4 * n_columns + n_waves * (8 + 2 * model.n_factors))
    cov.sds, cov.d_theta, cov.d_scores = cov.theta + n_columns, cov.theta + 2 * n_columns, cov.theta + 3 * n_columns
    cov.variances = cov.d_scores + n_columns
    cov.d_variances, cov.precision = cov.variances + n_waves, cov.variances + 2 * n_waves
    cov.correlations, cov.lags = cov.variances + 3 * n_waves, cov.variances + 4 * n_waves
    cov.d_lags, cov.scratch = cov.variances + 5 * n_waves, cov.variances + 6 * n_waves
    cov.gain = cov.scratch + 2 * n_waves
    cov.loadings = cov.gain + n_waves * model.n_factors if cov.autocorrelated else model.loadings
    return 0


cdef inline vec off_zero(vec value) noexcept nogil:
    return where_less(magnitude(value), splat(1e-6), splat(1e-6), value)


cdef void set_parameters(Model* model, vec* parameters) noexcept nogil:
    cdef int i, k, a, b, r = model.n_random
    cdef Class* each
    cdef Covariance* cov
    cdef vec value
    for i in range(model.n_full):
        model.full[i] = splat(model.constants[i])
    for i in range(model.n_links):
        model.full[model.links[2 * i]] += parameters[model.links[2 * i + 1]] * model.link_weights[i]
    for k in range(model.n_covariances):
        each, cov = model.classes + k, model.classes[k].covariance
        for a in range(r):
            for b in range(r):
                cov.psi[a * r + b] = dot(each.cholesky + a * r, each.cholesky + b * r, r)
        for i in range(model.n_columns if each.residual_sds else 0):
            cov.theta[i] = each.residual_sds[i] * each.residual_sds[i] + model.floors[i]
            cov.sds[i] = square_root(cov.theta[i])
        if cov.autocorrelated:
            value = off_zero(each.autocorrelation[0])
            cov.log_rho, cov.rho_sign = splat(-1) / (value * value), splat(1)
            if model.autocorrelation == SIGNED:
                cov.log_rho = splat(-0.5) * log_one_plus(-cov.log_rho)
                cov.rho_sign = where_less(value, splat(0), splat(-1), splat(1))


cdef void clear_gradient(Model* model, bint tables) noexcept nogil:
    cdef int k
    cdef Covariance* cov
    clear(model.full + model.n_full, model.n_full)
    for k in range(model.n_covariances):
        cov = model.classes[k].covariance
        clear(cov.d_psi, model.n_random * model.n_random)
        clear(cov.d_theta, 2 * model.n_columns)  # and d_scores
        cov.d_log_rho = splat(0)
    for k in range(model.n_classes if tables else 0):
        clear(model.classes[k].d_table, model.table_size)


cdef void collect_gradient(Model* model, vec* gradient) noexcept nogil:
    cdef int i, k, a, b, r = model.n_random, shift = model.n_full
    cdef Class* each
    cdef Covariance* cov
    cdef vec value
    for k in range(model.n_covariances):
        each, cov = model.classes + k, model.classes[k].covariance
        for a in range(r):
            for i in range(r):
                value = (cov.d_psi[a * r + i] + cov.d_psi[i * r + a]) * splat(0.5)
                for b in range(r):
                    each.cholesky[shift + a * r + b] += value * each.cholesky[i * r + b]
        for i in range(model.n_columns if each.residual_sds else 0):
            each.residual_sds[shift + i] += cov.d_theta[i] * each.residual_sds[i]
        for i in range(model.n_columns if model.has_scores else 0):
            each.scores[shift + i] += splat(0.5) * cov.d_scores[i]
        if cov.autocorrelated:
            value = off_zero(each.autocorrelation[0])
            value *= value * value if model.autocorrelation == POSITIVE else splat(2) * (splat(1) + value * value)
            each.autocorrelation[shift] += cov.d_log_rho / value
    clear(gradient, model.n_parameters)
    for i in range(model.n_links):
        gradient[model.links[2 * i + 1]] += model.full[shift + model.links[2 * i]] * model.link_weights[i]


cdef inline Group enter(Model* model, Group* stored, int q) noexcept nogil:
    """A copy of the group, with this model's loadings."""
    cdef Group group = stored[0]
    cdef int j
    group.loadings = model.loadings
    for j in range(group.n_waves * q):
        group.loadings[j] = splat(group.basis[j])
    for j in range(group.n_waves if model.has_scores else 0):
        group.loadings[j * q + 1] += model.classes.scores[group.waves[j]]
    return group
