# The scratch memory of one thread.

cdef struct Workspace:
    vec* row  # room for HALF_TILE of them
    vec* error
    vec* posteriors  # (n_classes,)
    vec* coefficients  # (n_classes, most_features)
    vec* sums  # (n_classes, most_features)
    vec* tiles
    vec* solutions  # room for every `Solved` in use
    vec* unit_errors
    vec* factors  # (n_classes, 2, MOST_FACTORS)
    vec* by_person  # (2 + q, q, BLOCK), for rows of moments
    int solution_size, n_factors


cdef int build_workspace(Workspace* work, Arena arena, Model* model, Sample sample) except -1:
    cdef int width = sample.most_width, q = model.n_factors, per_class = max(width * sample.has_products, q, 1 + HALF_TILE)
    cdef int table = model.n_classes * (sample.most_features + q * (q + 1)) + (q + 1) * width
    work.solution_size, work.n_factors = sample.most_waves + q, q
    work.row = arena.vectors((HALF_TILE + 1) * width + model.n_classes * (1 + BLOCK) + 2 * table + per_class * width)
    work.error = work.row + HALF_TILE * width
    work.posteriors = work.error + width
    work.tiles = work.posteriors + model.n_classes
    work.coefficients = work.tiles + model.n_classes * BLOCK
    work.sums = work.coefficients + table
    work.unit_errors = work.sums + table
    work.solutions = arena.vectors((2 + model.n_classes * per_class) * work.solution_size)
    work.factors = arena.vectors(2 * model.n_classes * MOST_FACTORS)
    work.by_person = arena.vectors((2 + q) * q * BLOCK * (sample.n_moment_rows > 0))
    return 0


cdef inline Solved solution(Workspace* work, int index) noexcept nogil:
    """Its factors and waves lie side by side."""
    cdef Solved solved
    solved.factors = work.solutions + index * work.solution_size
    solved.waves = solved.factors + work.n_factors
    return solved


cdef inline void load_row(vec* row, real* values, int width) noexcept nogil:
    cdef int a
    for a in range(width):
        row[a] = splat(values[a])
