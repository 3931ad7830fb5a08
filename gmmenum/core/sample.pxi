# Data packed for the likelihood. A person's row is (observed outcomes, covariates, 1).

cdef struct Group:
    # People who share their waves and times, and so their covariance matrix.
    int n_people
    int n_waves
    int width
    int n_summary
    const int* waves
    real* loadings  # (n_waves, n_factors)
    real* rows  # (n_people, width)
    real* summary  # (n_summary, width): fewer rows with the same cross-products
    real* products  # (n_people, width (width + 1) / 2), or NULL


cdef struct PriorTable:
    real* rows
    const int* blocks
    int n_blocks
    double steepest


cdef void summarise(Group* group, double* cross) noexcept nogil:
    """Fill `summary` from the Cholesky factor of `cross`, passing over dependent columns."""
    cdef int a, b, c, width = group.width
    cdef double root
    cdef double* row
    group.n_summary = 0
    for a in range(width):
        row = cross + a * width
        if row[a] <= 1e-13 * group.n_people:
            continue
        root = sqrt(row[a])
        for b in range(a, width):
            row[b] /= root
            group.summary[group.n_summary * width + b] = row[b]
        for b in range(a + 1, width):
            for c in range(b, width):
                cross[b * width + c] -= row[b] * row[c]
        group.n_summary += 1


cdef void pack(
    Group* group, const double* outcomes, int n_columns, const double* covariates, double* row, double* cross
) noexcept nogil:
    cdef int i, a, b, width = group.width, n_waves = group.n_waves
    cdef int n_covariates = width - n_waves - 1
    cdef bint pooled = group.summary != group.rows
    cdef real* packed
    cdef real* product = group.products
    if pooled:
        memset(cross, 0, width * width * sizeof(double))
    row[width - 1] = 1
    for i in range(group.n_people):
        packed = group.rows + i * width
        for a in range(n_waves):
            row[a] = <real>outcomes[i * n_columns + group.waves[a]]
        for a in range(n_covariates):
            row[n_waves + a] = <real>covariates[i * n_covariates + a]
        for a in range(width):
            packed[a] = row[a]
        if product:
            for a in range(width):
                for b in range(a, width):
                    product[0] = packed[a] * packed[b]
                    product += 1
    if pooled:
        for a in range(width):
            for b in range(a, width):
                cross[a * width + b] = column_product(group.rows + a, group.rows + b, group.n_people, width)
        summarise(group, cross)


cdef inline double column_product(real* a, real* b, int count, int stride) noexcept nogil:
    cdef double totals[4]
    cdef int i, j
    for j in range(4):
        totals[j] = 0
    for i in range(count // 4):
        for j in range(4):
            totals[j] += <double>a[(4 * i + j) * stride] * <double>b[(4 * i + j) * stride]
    for i in range(count - count % 4, count):
        totals[0] += <double>a[i * stride] * <double>b[i * stride]
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


cdef class Sample:
    """One data set. It does not change once built, so threads may share it."""

    cdef Arena arena
    cdef object grouping
    cdef Group* groups
    cdef int n_groups, n_factors, n_covariates, n_columns, most_features
    cdef bint has_products
    cdef Py_ssize_t n_people, n_observations
    cdef PriorTable* priors

    def __init__(self, grouping, const double[:, ::1] outcomes):
        cdef const int[:, ::1] sizes = grouping.sizes
        cdef const int[::1] waves = grouping.waves
        cdef const double[:, ::1] loadings = grouping.loadings
        cdef const double[:, ::1] covariates = grouping.covariates
        cdef const int[:, ::1] blocks
        cdef Py_ssize_t i, total = 0, person = 0, wave = 0
        cdef int g, width
        cdef Group* group
        if outcomes.shape[0] != covariates.shape[0] or outcomes.shape[1] != grouping.n_columns:
            raise ValueError("the outcomes do not match the grouping")

        self.arena, self.grouping = Arena(), grouping
        self.n_people, self.n_columns = outcomes.shape[0], outcomes.shape[1]
        self.n_groups, self.n_factors, self.n_covariates = sizes.shape[0], loadings.shape[1], covariates.shape[1]
        self.groups = <Group*>self.arena.take(self.n_groups * sizeof(Group))
        tables = grouping.priors if sizeof(real) == 4 else grouping.priors[len(grouping.priors) - 1 :]
        self.priors = <PriorTable*>self.arena.take(len(tables) * sizeof(PriorTable))
        for g, table in enumerate(tables):
            blocks = table.blocks
            self.priors[g] = PriorTable(self.converted(table.rows), &blocks[0, 0], blocks.shape[0], table.steepest)
        cdef real* all_loadings = self.converted(loadings)

        self.most_features = self.n_columns + self.n_covariates + 1
        cdef double* row = <double*>self.arena.take(self.most_features * (self.most_features + 1) * sizeof(double))
        cdef double* cross = row + self.most_features
        for g in range(self.n_groups):
            width = sizes[g, 1] + self.n_covariates + 1
            total += (sizes[g, 0] + (width if sizes[g, 0] > width else 0)) * width
            if sizes[g, 2]:
                total += sizes[g, 0] * (width * (width + 1) // 2)
                self.has_products = True
                self.most_features = max(self.most_features, width * (width + 1) // 2)
        cdef real* free = self.arena.reals(total + TILE * self.most_features)

        with nogil:
            for g in range(self.n_groups):
                group = self.groups + g
                group.n_people, group.n_waves = sizes[g, 0], sizes[g, 1]
                group.width = width = group.n_waves + self.n_covariates + 1
                group.waves = &waves[wave]
                group.loadings = all_loadings + wave * self.n_factors
                group.rows = group.summary = free
                group.n_summary = group.n_people
                free += group.n_people * width
                if group.n_people > width:
                    group.summary = free
                    free += width * width
                if sizes[g, 2]:
                    group.products = free
                    free += group.n_people * (width * (width + 1) // 2)
                pack(group, &outcomes[person, 0], self.n_columns, &covariates[person, 0], row, cross)
                person += group.n_people
                wave += group.n_waves
                self.n_observations += group.n_people * group.n_waves

    cdef real* converted(self, const double[:, ::1] values) except NULL:
        cdef Py_ssize_t i, count = values.shape[0] * values.shape[1]
        cdef real* copy = self.arena.reals(count + TILE * values.shape[1])
        cdef const double* source = &values[0, 0]
        for i in range(count):
            copy[i] = source[i]
        return copy
