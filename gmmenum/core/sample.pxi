# Data packed for the likelihood. A person's row is (observed outcomes, time-varying covariates, covariates, 1).

cdef struct Group:
    # People who share their waves and times, and so their covariance matrix.
    int n_people
    int n_waves
    int n_measures  # the entries of a row before its covariates
    int width
    int n_summary
    double size  # the sum of their weights
    const int* waves
    real* basis  # (n_waves, n_factors)
    vec* loadings  # the basis with any estimated time scores; `enter` sets it in a copy of the group
    real* gaps  # (n_waves,): the time since the wave before
    real* rows  # (n_people, width)
    real* weights  # (n_people,), or NULL
    real* auxiliary  # (n_people, n_waves): whatever else the family needs of each outcome
    real* summary  # (n_summary, width): fewer rows with the same weighted cross-products
    real* products  # (n_people, width (width + 1) / 2), or NULL


cdef inline real weight_of(Group* group, int person) noexcept nogil:
    return group.weights[person] if group.weights else 1


cdef void summarise(Group* group, double* cross) noexcept nogil:
    """Fill `summary` from the Cholesky factor of `cross`, passing over dependent columns."""
    cdef int a, b, c, width = group.width
    cdef double root
    cdef double* row
    group.n_summary = 0
    for a in range(width):
        row = cross + a * width
        if row[a] <= 1e-13 * group.size:
            continue
        root = sqrt(row[a])
        for b in range(a, width):
            row[b] /= root
            group.summary[group.n_summary * width + b] = row[b]
        for b in range(a + 1, width):
            for c in range(b, width):
                cross[b * width + c] -= row[b] * row[c]
        group.n_summary += 1


cdef void pack(Group* group, const double* measures, const double* covariates, double* cross) noexcept nogil:
    cdef int i, a, b, width = group.width, n_waves = group.n_waves
    cdef int n_covariates = width - group.n_measures - 1, n_kinds = group.n_measures // n_waves
    cdef real* row
    cdef real* product = group.products
    for i in range(group.n_people):
        row = group.rows + i * width
        for b in range(n_kinds):
            for a in range(n_waves):
                row[b * n_waves + a] = measures[(i * n_waves + a) * n_kinds + b]
        for a in range(n_covariates):
            row[group.n_measures + a] = covariates[i * n_covariates + a]
        row[width - 1] = 1
        group.size += weight_of(group, i)
        for a in range(width if product else 0):
            for b in range(a, width):
                product[0] = row[a] * row[b]
                product += 1
    if group.summary != group.rows:
        for a in range(width):
            for b in range(a, width):
                cross[a * width + b] = column_product(group, group.rows + a, group.rows + b)
        summarise(group, cross)


cdef inline double column_product(Group* group, real* a, real* b) noexcept nogil:
    cdef double totals[4]
    cdef int i, j, stride = group.width, n_plain = 0 if group.weights else group.n_people // 4 * 4
    for j in range(4):
        totals[j] = 0
    for i in range(n_plain // 4):
        for j in range(4):
            totals[j] += <double>a[(4 * i + j) * stride] * <double>b[(4 * i + j) * stride]
    for i in range(n_plain, group.n_people):
        totals[0] += <double>a[i * stride] * <double>b[i * stride] * weight_of(group, i)
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


cdef inline int n_moments(int q) noexcept nogil:
    return q * q + q + 2


cdef void pack_moments(Group* group, real* row, real* moments, int q) noexcept nogil:
    """One person's (Lambda' Lambda, Lambda' y, y' y, number of visits, covariates, 1)."""
    cdef int j, a, b
    cdef double total
    for a in range(q + 1):
        for b in range(q if a < q else q + 1):
            total = 0
            for j in range(group.n_waves):
                total += <double>(group.basis[j * q + a] if a < q else row[j]) * (group.basis[j * q + b] if b < q else row[j])
            moments[a * q + b] = total
    moments[n_moments(q) - 1] = group.n_waves
    for a in range(group.width - group.n_measures):
        moments[n_moments(q) + a] = row[group.n_measures + a]


cdef inline bint is_small(Group* group) noexcept nogil:
    """Too few to gain by pooling."""
    return group.n_people <= group.width


cdef class Sample:
    """One data set. It does not change once built, so threads may share it.

    `measures` is (n_visits, 1 + n_varying): the outcome, then each time-varying covariate.
    """

    cdef Arena arena
    cdef object grouping
    cdef Group* groups
    cdef int n_groups, n_factors, n_covariates, n_columns, n_varying, most_waves, most_width, most_features
    cdef bint has_products
    cdef Py_ssize_t n_people, n_observations, n_prior_rows
    cdef real* prior_rows
    cdef real* prior_weights
    # With one residual variance, the people of the small groups have rows of moments too.
    cdef int n_moment_rows, n_large_groups
    cdef real* moment_rows
    cdef real* moment_weights
    cdef int* large_groups

    def __init__(self, grouping, const double[:, ::1] measures, auxiliary):
        cdef const int[:, ::1] sizes = grouping.sizes
        cdef const int[::1] waves = grouping.waves
        cdef const double[:, ::1] covariates = grouping.covariates
        cdef Py_ssize_t total = 0, person = 0, wave = 0, visit = 0
        cdef int g
        cdef Group* group
        self.arena, self.grouping = Arena(), grouping
        self.n_people, self.n_covariates = covariates.shape[0], covariates.shape[1]
        self.n_groups, self.n_columns, self.n_factors = sizes.shape[0], grouping.n_columns, grouping.loadings.shape[1]
        self.n_varying = measures.shape[1] - 1
        if self.n_factors > MOST_FACTORS:
            raise ValueError(f"the core takes at most {MOST_FACTORS} growth factors")
        table = grouping.coarse_priors if sizeof(real) == 4 else grouping.priors
        self.n_prior_rows = len(table.rows)
        self.prior_rows, self.prior_weights = self.converted(table.rows), self.converted(table.weights)
        cdef real* basis = self.converted(grouping.loadings)
        cdef real* gaps = self.converted(grouping.gaps)
        cdef real* weights = self.converted(grouping.weights)
        cdef real* extras = self.converted(auxiliary)

        self.groups = <Group*>self.arena.take(self.n_groups * sizeof(Group))
        for g in range(self.n_groups):
            group = self.groups + g
            group.n_people, group.n_waves = sizes[g, 0], sizes[g, 1]
            group.n_measures = group.n_waves * (1 + self.n_varying)
            group.width = group.n_measures + self.n_covariates + 1
            total += (group.n_people + group.width * needs_summary(group, weights)) * group.width
            self.n_observations += group.n_people * group.n_waves
            self.most_waves, self.most_width = max(self.most_waves, group.n_waves), max(self.most_width, group.width)
            self.most_features = max(self.most_features, group.width, sizes[g, 2] * n_products(group))
            total += sizes[g, 2] * group.n_people * n_products(group)
            self.has_products |= sizes[g, 2]
        if measures.shape[0] != self.n_observations or (extras and len(auxiliary) != self.n_observations):
            raise ValueError("the outcomes do not match the grouping")
        cdef double* cross = <double*>self.arena.take(self.most_width * self.most_width * sizeof(double))
        cdef real* free = self.arena.reals(total + TILE * self.most_features)

        with nogil:
            for g in range(self.n_groups):
                group = self.groups + g
                group.waves, group.basis, group.gaps = &waves[wave], basis + wave * self.n_factors, gaps + wave
                group.weights = weights + person if weights else NULL
                group.auxiliary = extras + visit if extras else NULL
                group.rows = group.summary = free
                group.n_summary = group.n_people
                free += group.n_people * group.width
                if needs_summary(group, weights):
                    group.summary = free
                    free += group.width * group.width
                if sizes[g, 2]:
                    group.products = free
                    free += group.n_people * n_products(group)
                pack(group, &measures[visit, 0], &covariates[person, 0], cross)
                person += group.n_people
                wave += group.n_waves
                visit += group.n_people * group.n_waves
        if self.n_columns == 1 and not self.n_varying:
            self.find_moments(weights != NULL)

    cdef int find_moments(self, bint weighted) except -1:
        cdef int g, i, width = n_moments(self.n_factors) + self.n_covariates + 1
        cdef Group* group
        self.moment_rows = self.arena.reals((self.n_people + TILE) * width)
        self.moment_weights = self.arena.reals(self.n_people + TILE) if weighted else NULL
        self.large_groups = <int*>self.arena.take(self.n_groups * sizeof(int))
        with nogil:
            for g in range(self.n_groups):
                group = self.groups + g
                if not is_small(group):
                    self.large_groups[self.n_large_groups] = g
                    self.n_large_groups += 1
                    continue
                for i in range(group.n_people):
                    pack_moments(
                        group, group.rows + i * group.width, self.moment_rows + <Py_ssize_t>self.n_moment_rows * width,
                        self.n_factors,
                    )
                    if weighted:
                        self.moment_weights[self.n_moment_rows] = group.weights[i]
                    self.n_moment_rows += 1
        return 0

    cdef real* converted(self, values) except? NULL:
        """A copy in this precision, with a tile of zeros after it."""
        if values is None:
            return NULL
        return reals_from(self.arena, values.reshape(-1), TILE * (values.shape[1] if values.ndim > 1 else 1))


cdef inline bint needs_summary(Group* group, real* weights) noexcept nogil:
    return group.n_people > (1 if weights else group.width)


cdef inline int n_products(Group* group) noexcept nogil:
    return group.width * (group.width + 1) // 2
