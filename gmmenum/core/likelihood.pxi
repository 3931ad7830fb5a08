# The log-likelihood of a whole sample, and what Python may ask of it.

cdef inline void add_compensated(vec* total, vec term) noexcept nogil:
    """Kahan's sum; total[1] holds what rounding lost."""
    cdef vec before = total[0]
    term += total[1]
    total[0] = before + term
    total[1] = term - (total[0] - before)


cdef inline vec add_group_of_shape(
    Model* model, Workspace* work, Group* group, bint pool, bint is_new, int q, int r
) noexcept nogil:
    cdef Basis basis
    cdef vec total
    cdef int k
    for k in range(model.n_covariances if is_new else 0):
        factorise(model.classes[k].covariance, group, q, r)
    if pool and not (model.only_means_differ or group.products):
        pool = model.only_factors_differ and model.shared_effects and find_basis(model, work, group, &basis, q, r)
    if not pool:
        total = add_people(model, work, group, q, r)
    else:
        total = add_first_class(model, work, group, q, r)
        if model.only_means_differ:
            if model.n_classes > 1:
                total += add_linear_rivals(model, work, group, q, r)
        elif group.products:
            total += add_quadratic_rivals(model, work, group, q, r)
        else:
            total += add_factor_rivals(model, work, group, &basis, q, r)
    return total - splat(0.5 * LOG_2PI * group.n_people * group.n_waves)


cdef vec add_group(Model* model, Workspace* work, Group* group, bint pool, bint is_new) noexcept nogil:
    """`is_new` is false when the last group had the same waves and times."""
    # Constant sizes let the compiler unroll the usual model.
    if model.n_factors == 2 and model.n_random == 2:
        return add_group_of_shape(model, work, group, pool, is_new, 2, 2)
    return add_group_of_shape(model, work, group, pool, is_new, model.n_factors, model.n_random)


cdef vec person_loglik(Model* model, Workspace* work, Group* person, bint is_new) noexcept nogil:
    """Without the gradient, and so several times sooner than `add_group`."""
    cdef int k, q = model.n_factors, r = model.n_random
    cdef vec total
    for k in range(model.n_covariances if is_new else 0):
        factorise(model.classes[k].covariance, person, q, r)
    if q == 2 and r == 2:
        total = weigh_classes(model, work, person, person.rows, 2, 2)
    else:
        total = weigh_classes(model, work, person, person.rows, q, r)
    for k in range(model.n_classes):
        work.sums[k] = dot(model.classes[k].logits, work.row + person.n_waves, model.n_covariates + 1)
    return total - normalise(work.sums, model.n_classes) - splat(0.5 * LOG_2PI * person.n_waves)


cdef void load_lanes(vec* parameters, const double* points, Py_ssize_t n_points, int size) noexcept nogil:
    cdef int lane, j
    for lane in range(LANES):
        for j in range(size):
            lanes_of(parameters + j)[lane] = points[min(lane, n_points - 1) * size + j]


cdef class Likelihood:
    """One model on one sample, with the scratch memory that a single thread needs."""

    cdef Arena arena
    cdef Sample sample
    cdef object wiring
    cdef Model model
    cdef Workspace work
    cdef const unsigned char[::1] stop

    def __init__(self, Sample sample, wiring, stop):
        self.arena, self.sample, self.wiring, self.stop = Arena(), sample, wiring, stop
        build_model(&self.model, self.arena, wiring, sample)
        build_workspace(&self.work, self.arena, &self.model, sample)

    cdef vec compute(self, vec* parameters, vec* gradient) noexcept nogil:
        cdef vec total[2]
        cdef int g
        cdef Group* group
        cdef PriorTable* table = self.sample.priors
        clear(total, 2)
        set_parameters(&self.model, parameters)
        clear_gradient(&self.model)
        cdef bint woodbury = self.sample.n_groups > 1 and self.model.only_factors_differ and prepare_woodbury(&self.model)
        for g in range(self.sample.n_groups):
            if self.stop[0]:
                break
            group = self.sample.groups + g
            if woodbury and group.n_people <= (group.width if self.model.only_means_differ else 3 * group.width):
                add_compensated(total, add_small_group(&self.model, &self.work, group))
            else:
                add_compensated(total, add_group(&self.model, &self.work, group, group.n_people > 1, True))
        while isfinite(table.steepest) and is_steeper(&self.model, table.steepest):
            table += 1
        cdef real* predictors = table.rows
        cdef const int* blocks = table.blocks
        for g in range(table.n_blocks):
            add_compensated(total, add_priors(&self.model, &self.work, predictors, blocks[2 * g], blocks[2 * g + 1]))
            predictors += blocks[2 * g] * (self.model.n_covariates + 1)
        collect_gradient(&self.model, gradient)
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

    def by_person(self, const double[:, ::1] points, str what):
        """Return (n_points, n_people, width): "scores", "posteriors", "logliks" or "pulls".

        Pulls are the derivatives of class 0's log density in its growth means.
        """
        cdef int size = self.checked_size(points.shape[1]), g, i, j, lane
        widths = {"scores": size, "posteriors": self.model.n_classes, "logliks": 1, "pulls": self.model.n_factors}
        cdef int width = widths[what]
        cdef bint scores = what == "scores"
        cdef Py_ssize_t batch, first, at, n_points = points.shape[0]
        cdef Group person
        cdef Arena arena = Arena()
        cdef vec* parameters = arena.vectors(size)
        cdef vec* values = parameters
        if what == "posteriors":
            values = self.work.shares
        elif what == "pulls":
            values = solution(&self.work, 0).factors
        results = np.empty((n_points, self.sample.n_people, width))
        cdef double[:, :, ::1] result = results
        with nogil:
            for batch in range((n_points + LANES - 1) // LANES):
                first, at = batch * LANES, 0
                load_lanes(parameters, &points[first, 0], n_points - first, size)
                set_parameters(&self.model, parameters)
                for g in range(self.sample.n_groups):
                    if self.stop[0]:
                        break
                    person = self.sample.groups[g]
                    person.n_people = 1
                    for i in range(self.sample.groups[g].n_people):
                        if scores:
                            clear_gradient(&self.model)
                            add_group(&self.model, &self.work, &person, False, i == 0)
                            add_priors(&self.model, &self.work, person.rows + person.n_waves, 1, 1)
                            collect_gradient(&self.model, parameters)
                        else:
                            parameters[0] = person_loglik(&self.model, &self.work, &person, i == 0)
                        for lane in range(min(LANES, n_points - first)):
                            for j in range(width):
                                result[first + lane, at, j] = lanes_of(values + j)[lane]
                        person.rows += person.width
                        at += 1
        return results

    cdef int checked_size(self, Py_ssize_t size) except -1:
        if size != self.model.n_parameters:
            raise ValueError(f"expected {self.model.n_parameters} parameters, not {size}")
        return size
