# Outcomes that are independent given the growth factors, which are integrated out by adaptive Gauss-Hermite quadrature.
#
# The random factors are cholesky z with z standard normal. For each person and class, Newton's method finds the mode
# of z, and the nodes are centred and scaled there. The gradient is the posterior mean of the score (Fisher's identity).

cdef enum:
    MOST_NEWTON_STEPS = 40

cdef real LARGEST_PREDICTOR = 40  # of the linear predictor, so that exponentials stay finite


cdef struct Terms:
    # One outcome's part at each node. Its probability is exp(added to logs) / (multiplied into divisors).
    vec* logs
    Product* divisors
    vec* scores  # the log's derivative in the linear predictor
    vec* curvatures  # minus its second derivative, or 0 if that is less
    vec* first  # its derivatives in two entries of the class's table
    vec* second
    int* entries  # which two; -1 for none


cdef struct Family:
    void (*prepare)(Model* model, Class* each) noexcept nogil
    void (*add_terms)(Model* model, Class* each, int wave, real y, real auxiliary, vec* eta, int count, Terms* out) noexcept nogil
    void (*collect)(Model* model, Class* each) noexcept nogil
    bint auxiliary_marks_censoring  # a person without any is normal, and two nodes are exact


cdef struct Quadrature:
    Family family
    int n_nodes
    real* nodes  # (2^r + n_nodes, r + 1): two rules, each node followed by the log of its weight over its density
    double tolerance  # of the mode, in squared standard deviations
    Terms terms  # with scores, first and second for every wave
    vec* eta
    vec* z  # (r, n_nodes)
    vec* slopes  # (n_classes, n_waves, r): of the linear predictor in z
    vec* moments  # (n_classes, n_waves, r + 2): posterior means of score z, first and second


cdef int build_quadrature(Quadrature* rule, Arena arena, Model* model, nodes) except -1:
    cdef int r = model.n_random, n_waves = model.most_waves
    cdef Py_ssize_t count = max(len(nodes) - (1 << r), 1 << r)
    if r > MOST_INTEGRATED:
        raise ValueError(f"the core integrates at most {MOST_INTEGRATED} random factors")
    rule.n_nodes, rule.nodes = len(nodes) - (1 << r), reals_from(arena, nodes.reshape(-1))
    rule.tolerance = 0.05 if sizeof(real) == 4 else 1e-4
    rule.eta = arena.vectors(count * (5 + r + 3 * n_waves) + model.n_classes * n_waves * (2 * r + 2))
    rule.terms.logs, rule.terms.curvatures = rule.eta + count, rule.eta + 2 * count
    rule.terms.divisors, rule.z = <Product*>(rule.eta + 3 * count), rule.eta + 5 * count
    rule.terms.scores = rule.z + r * count
    rule.terms.first, rule.terms.second = rule.terms.scores + n_waves * count, rule.terms.scores + 2 * n_waves * count
    rule.slopes = rule.terms.scores + 3 * n_waves * count
    rule.moments = rule.slopes + model.n_classes * n_waves * r
    rule.terms.entries = <int*>arena.take(2 * n_waves * sizeof(int))
    return 0


cdef struct Person:
    real* outcomes
    real* auxiliary
    real* nodes
    int n_nodes


cdef inline void add_wave_terms(
    Model* model, Quadrature* rule, Class* each, Group* group, Person* person, int j, int count
) noexcept nogil:
    cdef Terms terms = rule.terms
    terms.scores += j * count
    terms.first += j * count
    terms.second += j * count
    terms.entries += 2 * j
    rule.family.add_terms(model, each, group.waves[j], person.outcomes[j], person.auxiliary[j], rule.eta, count, &terms)


cdef inline void find_mode(
    Model* model, Quadrature* rule, Class* each, Group* group, Person* person, vec* minus_means, vec* slopes,
    vec* mode, vec* scale, int r,
) noexcept nogil:
    """`scale` (r, r) receives the upper triangular root of the inverse curvature there."""
    cdef vec information[MOST_INTEGRATED * MOST_INTEGRATED]
    cdef vec score[MOST_INTEGRATED]
    cdef vec step[MOST_INTEGRATED]
    cdef vec value, gain, reach, one = splat(1)
    cdef int _, j, a, b, c
    for a in range(r):
        mode[a] = splat(0)
    for _ in range(MOST_NEWTON_STEPS):
        for a in range(r):
            score[a] = -mode[a]
            for b in range(a + 1):
                information[a * r + b] = splat(a == b)
        for j in range(group.n_waves):
            rule.eta[0] = dot(slopes + j * r, mode, r) - minus_means[j]
            add_wave_terms(model, rule, each, group, person, j, 1)
            for a in range(r):
                score[a] += rule.terms.scores[j] * slopes[j * r + a]
                value = rule.terms.curvatures[0] * slopes[j * r + a]
                for b in range(a + 1):
                    information[a * r + b] += value * slopes[j * r + b]
        # Cholesky's factor replaces the information, row by row, and `scale` is its inverse's transpose.
        for a in range(r):
            for b in range(a):
                value = information[a * r + b] - dot(information + a * r, information + b * r, b)
                information[a * r + b] = value * scale[b * r + b]
            value = information[a * r + a] - dot(information + a * r, information + a * r, a)
            scale[a * r + a] = one / square_root(larger(value, one))
            for b in range(a):
                scale[b * r + a] = -scale[a * r + a] * dot(information + a * r + b, scale + b * r + b, a - b)
        gain, reach = splat(0), one
        for a in range(r):
            step[a] = splat(0)
        for a in range(r):
            value = splat(0)
            for b in range(a + 1):
                value += scale[b * r + a] * score[b]
            gain += value * value
            for b in range(a + 1):
                step[b] += scale[b * r + a] * value
        # On a log or logit scale, a long step can overshoot without end.
        for j in range(0 if rule.family.auxiliary_marks_censoring else group.n_waves):
            reach = larger(magnitude(dot(slopes + j * r, step, r)) * splat(1.0 / 3), reach)
        for a in range(r):
            mode[a] += step[a] / reach
        if not any_above(gain, rule.tolerance):
            break


cdef inline vec integrate(
    Model* model, Workspace* work, Quadrature* rule, Group* group, Person* person, int k, bint gradient, int q, int r
) noexcept nogil:
    """One person's log probability in class k. The gradient's parts are left in `moments` and the class's solution."""
    cdef vec mode[MOST_INTEGRATED]
    cdef vec scale[MOST_INTEGRATED * MOST_INTEGRATED]
    cdef vec sums[MOST_INTEGRATED + 3]
    cdef vec value, total, volume = splat(1)
    cdef int j, a, b, n, n_waves = group.n_waves, count = person.n_nodes if r else 1
    cdef Class* each = model.classes + k
    cdef vec* slopes = rule.slopes + k * n_waves * r
    cdef vec* moments = rule.moments + k * n_waves * (r + 2)
    cdef vec* logs = rule.terms.logs
    cdef vec* z = rule.z
    cdef Solved solved = solution(work, k)
    subtract_mean(model, each, group, work.row, work.error, q)
    if r:
        start_product(rule.terms.divisors)
        find_mode(model, rule, each, group, person, work.error, slopes, mode, scale, r)
    for a in range(r):
        volume *= scale[a * r + a]
    for n in range(count):
        logs[n] = splat(person.nodes[n * (r + 1) + r])
        start_product(rule.terms.divisors + n)
        for a in range(r):
            value = mode[a]
            for b in range(a, r):
                value += scale[a * r + b] * person.nodes[n * (r + 1) + b]
            z[n * r + a] = value
            logs[n] -= splat(0.5) * value * value
    for j in range(n_waves):
        for n in range(count):
            rule.eta[n] = dot(slopes + j * r, z + n * r, r) - work.error[j]
        add_wave_terms(model, rule, each, group, person, j, count)
    for n in range(count):
        logs[n] -= log_of(rule.terms.divisors + n)
    total = normalise(logs, count) + logarithm(volume) if r else logs[0]
    if not r:
        logs[0] = splat(1)

    for j in range(n_waves if gradient else 0):
        for a in range(r + 3):
            sums[a] = splat(0)
        for n in range(count):
            value = logs[n] * rule.terms.scores[j * count + n]
            sums[r + 2] += value
            for a in range(r):
                sums[a] += value * z[n * r + a]
            sums[r] += logs[n] * rule.terms.first[j * count + n]
            sums[r + 1] += logs[n] * rule.terms.second[j * count + n]
        solved.waves[j] = sums[r + 2]
        for a in range(r + 2):
            moments[j * (r + 2) + a] = sums[a]
    return total


cdef inline void add_integrated_gradient(
    Model* model, Workspace* work, Quadrature* rule, Group* group, int k, vec weight, int q, int r
) noexcept nogil:
    cdef int j, a, b, entry
    cdef Class* each = model.classes + k
    cdef Solved solved = solution(work, k)
    cdef vec* moments = rule.moments + k * group.n_waves * (r + 2)
    cdef vec* loading
    for a in range(q):
        solved.factors[a] = splat(0)
    for j in range(group.n_waves):
        loading = group.loadings + j * q
        for a in range(q):
            solved.factors[a] += solved.waves[j] * loading[a]
        for a in range(r):
            for b in range(r):
                each.cholesky[model.n_full + a * r + b] += weight * moments[b] * loading[a]
        for a in range(2):
            entry = rule.terms.entries[2 * j + a]
            if entry >= 0:
                each.d_table[entry] += weight * moments[r + a]
        if model.has_scores and r > 1:
            each.scores[model.n_full + group.waves[j]] += weight * dot(each.cholesky + r, moments, r)
        moments += r + 2
    add_mean_gradient(model, each, group, solved, work.row, weight, q)
    add_logit_gradient(model, each, work.row + group.n_measures, weight)


cdef inline vec add_integrated_of_shape(
    Model* model, Workspace* work, Quadrature* rule, Group* group, bint gradient, int q, int r
) noexcept nogil:
    cdef int i, j, k, a, b, n_waves = group.n_waves, n_plain = 1 << r
    cdef vec total = splat(0)
    cdef vec* slopes = rule.slopes
    cdef Person person
    cdef bint is_normal
    for k in range(model.n_classes):
        for j in range(n_waves):
            for a in range(r):
                slopes[a] = splat(0)
                for b in range(r):
                    slopes[a] += group.loadings[j * q + b] * model.classes[k].cholesky[b * r + a]
            slopes += r
    clear(work.row, n_waves)  # so that `subtract_mean` gives minus the mean
    for i in range(group.n_people):
        person.outcomes, person.auxiliary = group.rows + i * group.width, group.auxiliary + i * n_waves
        is_normal = rule.family.auxiliary_marks_censoring
        for j in range(n_waves if is_normal else 0):
            is_normal &= not is_censored(person.auxiliary[j])
        person.nodes = rule.nodes if is_normal else rule.nodes + n_plain * (r + 1)
        person.n_nodes = n_plain if is_normal else rule.n_nodes
        load_row(work.row + n_waves, person.outcomes + n_waves, group.width - n_waves)
        for k in range(model.n_classes):
            work.posteriors[k] = integrate(model, work, rule, group, &person, k, gradient, q, r)
            work.posteriors[k] += dot(model.classes[k].logits, work.row + group.n_measures, model.n_covariates + 1)
        total += normalise(work.posteriors, model.n_classes) * weight_of(group, i)
        for k in range(model.n_classes if gradient else 0):
            add_integrated_gradient(model, work, rule, group, k, work.posteriors[k] * weight_of(group, i), q, r)
    return total


cdef vec add_integrated(Model* model, Workspace* work, Quadrature* rule, Group* group, bint gradient) noexcept nogil:
    """As `add_people`."""
    # Constant sizes let the compiler unroll the loops over random factors.
    if model.n_random == 0:
        return add_integrated_of_shape(model, work, rule, group, gradient, model.n_factors, 0)
    if model.n_random == 1:
        return add_integrated_of_shape(model, work, rule, group, gradient, model.n_factors, 1)
    if model.n_random == 2:
        return add_integrated_of_shape(model, work, rule, group, gradient, model.n_factors, 2)
    return add_integrated_of_shape(model, work, rule, group, gradient, model.n_factors, 3)
