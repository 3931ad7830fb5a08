# What `quadrature.pxi` asks of a family: one person's terms, at some values of the linear predictor for each wave.

cdef real LARGEST_PREDICTOR = 40  # so that exponentials stay finite


cdef struct Terms:
    # (n_points,): a point's probability is exp(what is added to logs) / (what is multiplied into divisors).
    vec* logs
    Product* divisors
    # (n_waves, n_points)
    vec* eta
    vec* exponentials  # of eta
    vec* scores  # the log probability's derivative in eta
    vec* curvatures  # minus its second derivative, or 0 if that is less
    vec* first  # its derivatives in two values of the class's table
    vec* second
    int* entries  # (n_waves, 2): which two; -1 for none


cdef struct Outcome:
    int wave
    real value, auxiliary
    # The points are `count` for each of these classes in turn.
    Class* classes
    int n_classes, count


cdef struct Family:
    void (*prepare)(Model* model, Class* each) noexcept nogil
    void (*add_terms)(Model* model, Outcome* outcome, Terms* terms) noexcept nogil
    void (*collect)(Model* model, Class* each) noexcept nogil
    vec (*origin)(Model* model, real outcome) noexcept nogil  # from which this outcome counts eta; or NULL for 0
    bint is_exponential  # it reads `exponentials`. If not, it is normal unless censored.


cdef int build_terms(Terms* terms, Arena arena, Py_ssize_t n_points, int n_waves) except -1:
    # An odd distance keeps the arrays off each other's cache lines.
    cdef Py_ssize_t size = (n_waves * n_points + HALF_TILE) | 1
    terms.logs, terms.divisors = arena.vectors(n_points + HALF_TILE), <Product*>arena.vectors(2 * n_points)
    terms.eta = arena.vectors(6 * size)
    terms.exponentials, terms.scores, terms.curvatures = terms.eta + size, terms.eta + 2 * size, terms.eta + 3 * size
    terms.first, terms.second = terms.eta + 4 * size, terms.eta + 5 * size
    terms.entries = <int*>arena.take(2 * n_waves * sizeof(int))
    return 0


cdef inline void powers_of_two(vec* values, int count) noexcept nogil:
    """In place. It may spoil the next HALF_TILE - 1 values."""
    cdef int tile
    for tile in range((count + HALF_TILE - 1) // HALF_TILE):
        exp2(values + tile * HALF_TILE, HALF_TILE)


cdef void add_person_terms(
    Model* model, Family* family, Terms* all_waves, Group* person, int first_class, int n_classes, int count
) noexcept nogil:
    cdef Terms terms = all_waves[0]
    cdef Outcome outcome
    cdef vec origin
    cdef int j, n, n_points = n_classes * count
    if family.is_exponential:
        for j in range(person.n_waves):
            origin = family.origin(model, person.rows[j]) if family.origin else splat(0)
            for n in range(j * n_points, (j + 1) * n_points):
                terms.eta[n] = smaller(terms.eta[n] - origin, splat(LARGEST_PREDICTOR))
                terms.exponentials[n] = terms.eta[n] * LOG2_E
        powers_of_two(terms.exponentials, person.n_waves * n_points)
    outcome.classes, outcome.n_classes, outcome.count = model.classes + first_class, n_classes, count
    for j in range(person.n_waves):
        outcome.wave, outcome.value, outcome.auxiliary = person.waves[j], person.rows[j], person.auxiliary[j]
        family.add_terms(model, &outcome, &terms)
        terms.eta += n_points
        terms.exponentials += n_points
        terms.scores += n_points
        terms.curvatures += n_points
        terms.first += n_points
        terms.second += n_points
        terms.entries += 2
