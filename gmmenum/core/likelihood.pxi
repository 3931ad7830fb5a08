# The log-likelihood of a whole sample, and what Python may ask of it.

cdef enum:
    CHUNK = 2048  # short sums keep single precision accurate


cdef inline void add_compensated(vec* total, vec term) noexcept nogil:
    """Kahan's sum; total[1] holds what rounding lost."""
    cdef vec before = total[0]
    term += total[1]
    total[0] = before + term
    total[1] = term - (total[0] - before)


cdef vec add_by_person(Model* model, Workspace* work, Group* group, bint gradient) noexcept nogil:
    # Constant sizes let the compiler unroll the usual models.
    if model.n_factors != 2 or model.n_random != 2:
        return add_people(model, work, group, gradient, model.has_tails, model.has_skew, model.n_factors, model.n_random)
    if model.has_skew:
        return add_people(model, work, group, gradient, model.has_tails, True, 2, 2)
    return add_people(model, work, group, gradient, model.has_tails, False, 2, 2)


cdef inline vec add_continuous_of_shape(
    Model* model, Workspace* work, Group* group, bint pool, bint gradient, int q, int r
) noexcept nogil:
    cdef Basis basis
    basis.curves = work.unit_errors
    cdef vec total
    cdef int k
    for k in range(model.n_covariances):
        factorise(model.classes[k].covariance, group, q, r)
    if model.has_tails or model.has_skew:
        pool = pool and model.only_means_differ and group.products != NULL
    elif pool and not (model.only_means_differ or group.products):
        pool = model.only_factors_differ and model.shared_effects and not model.has_scores
        pool = pool and find_basis(model, work, group, &basis, q, r)
    if not pool:
        total = add_by_person(model, work, group, gradient)
    elif model.has_tails or model.has_skew:
        total = add_pooled_skew_t(model, work, group)
    else:
        total = add_first_class(model, work, group, q, r)
        if model.only_means_differ:
            if model.n_classes > 1:
                total += add_linear_rivals(model, work, group, q, r)
        elif group.products:
            total += add_quadratic_rivals(model, work, group, q, r)
        else:
            total += add_factor_rivals(model, work, group, &basis, q, r)
    for k in range(model.n_covariances):
        finish_group(model.classes[k].covariance, group)
    return total - splat(0.5 * LOG_2PI * group.size * group.n_waves)


cdef vec add_continuous(Model* model, Workspace* work, Group* group, bint pool, bint gradient) noexcept nogil:
    if model.n_factors == 2 and model.n_random == 2:
        return add_continuous_of_shape(model, work, group, pool, gradient, 2, 2)
    return add_continuous_of_shape(model, work, group, pool, gradient, model.n_factors, model.n_random)


cdef vec add_priors(Model* model, Workspace* work, real* predictors, real* weights, int n_rows) noexcept nogil:
    """Subtract log sum_k exp(logit_k) for rows of (covariates, 1)."""
    cdef int a, k, width = model.n_covariates + 1
    cdef vec total
    if model.n_classes == 1:
        return splat(0)
    for k in range(1, model.n_classes):
        for a in range(width):
            work.coefficients[(k - 1) * width + a] = model.classes[k].logits[a]
    total = softmax_sums(predictors, weights, n_rows, width, model.n_classes - 1, work.coefficients, work.sums, work.tiles)
    for k in range(1, model.n_classes):
        add_logit_gradient(model, model.classes + k, work.sums + (k - 1) * width, splat(-1))
    return -total


cdef void load_lanes(vec* parameters, const double* points, Py_ssize_t n_points, int size) noexcept nogil:
    cdef int lane, j
    for lane in range(LANES):
        for j in range(size):
            lanes_of(parameters + j)[lane] = points[min(lane, n_points - 1) * size + j]


cdef class Likelihood:
    """One model on one sample, with the scratch memory that a single thread needs.

    `nodes` are those of `Quadrature`, for the families that need them. A `penalty` R subtracts point' R point / 2.
    """

    cdef Arena arena
    cdef Sample sample
    cdef object constraints
    cdef Model model
    cdef Workspace work
    cdef Quadrature rule
    cdef bint is_integrated, is_normal
    cdef double quadrature_error
    cdef real* penalty
    cdef const unsigned char[::1] stop

    def __init__(self, Sample sample, constraints, stop, nodes=None, penalty=None):
        self.arena, self.sample, self.constraints, self.stop = Arena(), sample, constraints, stop
        build_model(&self.model, self.arena, constraints, sample)
        build_workspace(&self.work, self.arena, &self.model, sample)
        self.penalty = NULL if penalty is None else reals_from(self.arena, penalty.reshape(-1))
        features = constraints.features
        self.is_integrated = not features.isdisjoint(("censored", "ordinal", "counts"))
        self.is_normal = not (self.is_integrated or self.model.has_tails or self.model.has_skew)
        if self.is_integrated:
            self.rule.family = CENSORED if "censored" in features else ORDINAL if "ordinal" in features else COUNTS
            build_quadrature(&self.rule, self.arena, &self.model, nodes)
            # The gradient ignores how the nodes move, so the two agree only as far as the quadrature is accurate.
            self.quadrature_error = 0.5 * (self.model.n_random > 0)

    cdef void begin(self, vec* parameters) noexcept nogil:
        cdef int k
        set_parameters(&self.model, parameters)
        if self.model.has_transform:
            prepare_transform(&self.model)
        for k in range(0 if self.is_normal else self.model.n_classes):
            if self.is_integrated:
                self.rule.family.prepare(&self.model, self.model.classes + k)
            else:
                prepare_skew_t(&self.model, self.model.classes + k)
        clear_gradient(&self.model, not self.is_normal)

    cdef void collect(self, vec* gradient) noexcept nogil:
        cdef int k
        if self.model.has_transform:
            collect_transform(&self.model)
        for k in range(0 if self.is_normal else self.model.n_classes):
            if self.is_integrated:
                self.rule.family.collect(&self.model, self.model.classes + k)
            else:
                collect_skew_t(&self.model, self.model.classes + k)
        collect_gradient(&self.model, gradient)

    cdef vec add_group(self, Group* stored, bint woodbury, bint gradient) noexcept nogil:
        cdef Model* model = &self.model
        cdef vec total = add_jacobian(model, stored) if model.has_transform else splat(0)
        if woodbury and (is_small(stored) if model.only_means_differ else stored.n_people <= 3 * stored.width):
            return total + add_small_group(model, &self.work, stored)
        cdef Group group = enter(model, stored, model.n_factors)
        if self.is_integrated:
            return total + add_integrated(model, &self.work, &self.rule, &group, gradient)
        return total + add_continuous(model, &self.work, &group, group.n_people > 1, gradient)

    cdef void add_all_priors(self, vec* total) noexcept nogil:
        cdef real* rows = self.sample.prior_rows
        cdef real* weights = self.sample.prior_weights
        cdef int chunk, count
        for chunk in range((self.sample.n_prior_rows + CHUNK - 1) // CHUNK):
            count = min(CHUNK, self.sample.n_prior_rows - chunk * CHUNK)
            add_compensated(total, add_priors(&self.model, &self.work, rows, weights, count))
            rows += count * (self.model.n_covariates + 1)
            weights += count if weights else 0

    cdef void add_all_moments(self, vec* total) noexcept nogil:
        cdef real* rows = self.sample.moment_rows
        cdef real* weights = self.sample.moment_weights
        cdef int chunk, count
        for chunk in range((self.sample.n_moment_rows + CHUNK - 1) // CHUNK):
            count = min(CHUNK, self.sample.n_moment_rows - chunk * CHUNK)
            add_compensated(total, add_moment_rows(&self.model, &self.work, rows, weights, count))
            rows += count * (n_moments(self.model.n_factors) + self.model.n_covariates + 1)
            weights += count if weights else 0

    cdef vec compute(self, vec* parameters, vec* gradient) noexcept nogil:
        cdef vec total[2]
        cdef vec value
        cdef Model* model = &self.model
        cdef int g, i, j, size = model.n_parameters
        clear(total, 2)
        self.begin(parameters)
        cdef bint woodbury = self.is_normal and self.sample.n_groups > 1 and model.only_factors_differ
        woodbury = woodbury and model.autocorrelation == INDEPENDENT and not model.has_scores and prepare_woodbury(model)
        cdef bint by_moments = woodbury and self.sample.n_moment_rows and model.only_means_differ
        if by_moments:
            self.add_all_moments(total)
        for i in range(self.sample.n_large_groups if by_moments else self.sample.n_groups):
            if self.stop[0]:
                break
            g = self.sample.large_groups[i] if by_moments else i
            add_compensated(total, self.add_group(self.sample.groups + g, woodbury, True))
        self.add_all_priors(total)
        self.collect(gradient)
        for i in range(size if self.penalty else 0):
            value = splat(0)
            for j in range(size):
                value += parameters[j] * self.penalty[i * size + j]
            gradient[i] -= value
            total[0] -= splat(0.5) * value * parameters[i]
        return total[0]

    def evaluate(self, const double[:, ::1] points):
        """Return the log-likelihood (n_points,) and its gradient (n_points, n_parameters)."""
        cdef int size = self.checked_size(points.shape[1])
        cdef Py_ssize_t batch, first, n_points = points.shape[0]
        cdef int lane, j
        cdef Arena arena = Arena()
        cdef vec* parameters = arena.vectors(2 * size)
        cdef vec value
        logliks, gradients = np.empty(n_points), np.empty((n_points, size))
        cdef double[::1] loglik = logliks
        cdef double[:, ::1] gradient = gradients
        with nogil:
            for batch in range((n_points + LANES - 1) // LANES):
                first = batch * LANES
                load_lanes(parameters, &points[first, 0], n_points - first, size)
                value = self.compute(parameters, parameters + size)
                for lane in range(min(LANES, n_points - first)):
                    loglik[first + lane] = lanes_of(&value)[lane]
                    for j in range(size):
                        gradient[first + lane, j] = lanes_of(parameters + size + j)[lane]
        return logliks, gradients

    def class_sizes(self, const double[:, ::1] points):
        """Return (n_points, n_classes): the mixing proportions summed over people."""
        cdef int size = self.checked_size(points.shape[1]), k, lane, at = self.model.n_full + self.model.n_covariates
        cdef Py_ssize_t batch, n_points = points.shape[0]
        cdef Arena arena = Arena()
        cdef vec* parameters = arena.vectors(size + 2)
        results = np.full((n_points, self.model.n_classes), float(self.sample.n_people))
        cdef double[:, ::1] sizes = results
        with nogil:
            for batch in range((n_points + LANES - 1) // LANES):
                load_lanes(parameters, &points[batch * LANES, 0], n_points - batch * LANES, size)
                set_parameters(&self.model, parameters)
                clear_gradient(&self.model, False)
                self.add_all_priors(parameters + size)
                for lane in range(min(LANES, n_points - batch * LANES)):
                    for k in range(1, self.model.n_classes):
                        sizes[batch * LANES + lane, k] = -lanes_of(self.model.classes[k].logits + at)[lane]
                        sizes[batch * LANES + lane, 0] -= sizes[batch * LANES + lane, k]
        return results

    def by_person(self, const double[::1] point, bint scores):
        """Return (n_people, width): each person's weighted scores; or their posteriors, then their weighted loglik."""
        cdef int size = self.checked_size(point.shape[0]), g, i, j, n_classes = self.model.n_classes
        cdef Py_ssize_t at = 0
        cdef Group person
        cdef Arena arena = Arena()
        cdef vec* values = arena.vectors(size + n_classes + 1)
        results = np.empty((self.sample.n_people, size if scores else n_classes + 1))
        cdef double[:, ::1] result = results
        with nogil:
            load_lanes(values, &point[0], 1, size)
            self.begin(values)
            for g in range(0 if self.stop[0] else self.sample.n_groups):
                person = self.sample.groups[g]
                person.n_people = 1
                for i in range(self.sample.groups[g].n_people):
                    person.size = weight_of(&person, 0)
                    if scores:
                        clear_gradient(&self.model, not self.is_normal)
                    values[n_classes] = self.add_group(&person, False, scores)
                    for j in range(n_classes):
                        values[j] = self.work.posteriors[j]
                    values[n_classes] += add_priors(
                        &self.model, &self.work, person.rows + person.n_measures, person.weights, 1
                    )
                    if scores:
                        self.collect(values)
                    for j in range(result.shape[1]):
                        result[at, j] = lanes_of(values + j)[0]
                    person.rows += person.width
                    person.weights += 1 if person.weights else 0
                    person.auxiliary += person.n_waves if person.auxiliary else 0
                    at += 1
        return results

    cdef int checked_size(self, Py_ssize_t size) except -1:
        if size != self.model.n_parameters:
            raise ValueError(f"expected {self.model.n_parameters} parameters, not {size}")
        return size
