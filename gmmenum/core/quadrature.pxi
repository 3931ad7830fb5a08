# Outcomes that are independent given the growth factors, which are integrated out by adaptive Gauss-Hermite quadrature.
#
# The random factors are cholesky z with z standard normal. For each person and class, Newton's method finds the mode
# of z, and the nodes are centred and scaled there. The gradient is the posterior mean of the score (Fisher's identity).
# Each step runs over all classes or all nodes before the next begins, which hides the latency of its operations.

cdef enum:
    MOST_NEWTON_STEPS = 40
    MODE_SIZE = MOST_INTEGRATED * (MOST_INTEGRATED + 1)


cdef struct Quadrature:
    Family family
    int n_nodes
    real* nodes  # (2^r + n_nodes, r + 1): two rules, each node followed by the log of its weight over its density
    double tolerance  # of the mode, in squared standard deviations
    Terms terms
    vec* z  # (n_nodes, r)
    vec* minus_means  # (n_classes, n_waves)
    vec* slopes  # (n_classes, n_waves, r): of the linear predictor in z
    vec* modes  # (n_classes, MODE_SIZE): the mode, then the upper triangular root of the inverse curvature there
    vec* moments  # (n_classes, n_waves, r + 2): posterior means of score z, first and second


cdef int build_quadrature(Quadrature* rule, Arena arena, Model* model, nodes) except -1:
    cdef int r = model.n_random, n_waves = model.most_waves, n_classes = model.n_classes
    if r > MOST_INTEGRATED:
        raise ValueError(f"the core integrates at most {MOST_INTEGRATED} random factors")
    rule.n_nodes, rule.nodes = len(nodes) - (1 << r), reals_from(arena, nodes.reshape(-1))
    rule.tolerance = 0.3 if sizeof(real) == 4 else 1e-3
    build_terms(&rule.terms, arena, max(rule.n_nodes, 1 << r, n_classes), n_waves)
    rule.z = arena.vectors(len(nodes) * r)
    rule.minus_means, rule.slopes = arena.vectors(n_classes * n_waves), arena.vectors(n_classes * n_waves * r)
    rule.modes, rule.moments = arena.vectors(n_classes * MODE_SIZE), arena.vectors(n_classes * n_waves * (r + 2))
    return 0


cdef inline void add_terms_at_modes(Model* model, Quadrature* rule, Group* person, int r) noexcept nogil:
    """With one point for each class."""
    cdef int j, k, n_classes = model.n_classes, n_waves = person.n_waves
    for k in range(n_classes):
        rule.terms.logs[k] = splat(0)
        start_product(rule.terms.divisors + k)
        for j in range(n_waves):
            rule.terms.eta[j * n_classes + k] = (
                dot(rule.slopes + (k * n_waves + j) * r, rule.modes + k * MODE_SIZE, r) - rule.minus_means[k * n_waves + j]
            )
    add_person_terms(model, &rule.family, &rule.terms, person, 0, n_classes, 1)


cdef inline vec newton_step(Model* model, Quadrature* rule, int k, int n_waves, int r) noexcept nogil:
    """Move class k's mode, and return the squared length of the full step."""
    cdef vec information[MOST_INTEGRATED * MOST_INTEGRATED]
    cdef vec score[MOST_INTEGRATED]
    cdef vec step[MOST_INTEGRATED]
    cdef vec value, one = splat(1), gain = splat(0), reach = one
    cdef vec* slopes = rule.slopes + k * n_waves * r
    cdef vec* mode = rule.modes + k * MODE_SIZE
    cdef vec* scale = mode + r
    cdef int j, a, b
    for a in range(r):
        score[a], step[a] = -mode[a], splat(0)
        for b in range(a + 1):
            information[a * r + b] = splat(a == b)
    for j in range(n_waves):
        for a in range(r):
            score[a] += rule.terms.scores[j * model.n_classes + k] * slopes[j * r + a]
            value = rule.terms.curvatures[j * model.n_classes + k] * slopes[j * r + a]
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
    for a in range(r):
        value = splat(0)
        for b in range(a + 1):
            value += scale[b * r + a] * score[b]
        gain += value * value
        for b in range(a + 1):
            step[b] += scale[b * r + a] * value
    # On a log or logit scale, a long step can overshoot without end.
    for j in range(n_waves if rule.family.is_exponential else 0):
        reach = larger(magnitude(dot(slopes + j * r, step, r)) * splat(1.0 / 3), reach)
    for a in range(r):
        mode[a] += step[a] / reach
    return gain


cdef inline void find_modes(Model* model, Quadrature* rule, Group* person, bint is_normal, int r) noexcept nogil:
    """They start from the last person's, since people lie in order of their outcomes."""
    cdef int _, k
    cdef vec gain
    for _ in range(MOST_NEWTON_STEPS):
        add_terms_at_modes(model, rule, person, r)
        gain = splat(0)
        for k in range(model.n_classes):
            gain = larger(newton_step(model, rule, k, person.n_waves, r), gain)
        if is_normal or not any_above(gain, rule.tolerance):
            break


cdef inline void store_moments(
    Workspace* work, Quadrature* rule, int k, int n_waves, int first, int stride, vec* weights, int count, int r
) noexcept nogil:
    """The scores' posterior means go to class k's solution."""
    cdef vec sums[MOST_INTEGRATED + 3]
    cdef vec value
    cdef int j, a, n, at
    for j in range(n_waves):
        for a in range(r + 3):
            sums[a] = splat(0)
        for n in range(count):
            at = j * stride + first + n
            value = weights[n] * rule.terms.scores[at]
            sums[r + 2] += value
            for a in range(r):
                sums[a] += value * rule.z[n * r + a]
            sums[r] += weights[n] * rule.terms.first[at]
            sums[r + 1] += weights[n] * rule.terms.second[at]
        solution(work, k).waves[j] = sums[r + 2]
        for a in range(r + 2):
            rule.moments[(k * n_waves + j) * (r + 2) + a] = sums[a]


cdef inline vec integrate(
    Model* model, Workspace* work, Quadrature* rule, Group* person, int k, bint is_normal, bint gradient, int r
) noexcept nogil:
    """One person's log probability in class k."""
    cdef vec value, top, total = splat(0), volume = splat(1)
    cdef int j, a, b, n, n_waves = person.n_waves, count = 1 << r if is_normal else rule.n_nodes
    cdef real* nodes = rule.nodes if is_normal else rule.nodes + (r + 1 << r)
    cdef vec* mode = rule.modes + k * MODE_SIZE
    cdef vec* logs = rule.terms.logs
    cdef vec* eta = rule.terms.eta
    cdef vec* z = rule.z
    cdef Product* divisors = rule.terms.divisors
    for n in range(count):
        top = splat(nodes[n * (r + 1) + r])
        start_product(divisors + n)
        for a in range(r):
            value = mode[a]
            for b in range(a, r):
                value += mode[r + a * r + b] * nodes[n * (r + 1) + b]
            z[n * r + a] = value
            top -= splat(0.5) * value * value
        logs[n] = top
    for j in range(n_waves):
        for n in range(count):
            eta[j * count + n] = dot(rule.slopes + (k * n_waves + j) * r, z + n * r, r) - rule.minus_means[k * n_waves + j]
    add_person_terms(model, &rule.family, &rule.terms, person, k, 1, count)

    # In powers of two, a divisor needs no logarithm.
    top = splat(-INFINITY)
    for n in range(count):
        logs[n] = logs[n] * LOG2_E - divisors[n].exponent
        top = larger(logs[n], top)
    for n in range(count):
        logs[n] -= top
    powers_of_two(logs, count)
    for n in range(count):
        logs[n] /= divisors[n].mantissa
        total += logs[n]
    for a in range(r):
        volume *= mode[r + a * r + a]
    if gradient:
        value = splat(1) / total
        for n in range(count):
            logs[n] *= value
        store_moments(work, rule, k, n_waves, 0, count, logs, count, r)
    return top * LN2 + logarithm(total * volume)


cdef inline void add_integrated_gradient(
    Model* model, Workspace* work, Quadrature* rule, Group* group, int k, vec weight, int q, int r
) noexcept nogil:
    cdef vec by_cholesky[MOST_INTEGRATED * MOST_INTEGRATED]
    cdef int j, a, b, entry, n_waves = group.n_waves
    cdef Class* each = model.classes + k
    cdef Solved solved = solution(work, k)
    cdef vec* moments = rule.moments + k * n_waves * (r + 2)
    cdef vec total
    for a in range(q):
        total = splat(0)
        for j in range(n_waves):
            total += solved.waves[j] * group.loadings[j * q + a]
        solved.factors[a] = total
    for a in range(r * r):
        by_cholesky[a] = splat(0)
    for j in range(n_waves):
        for a in range(r):
            for b in range(r):
                by_cholesky[a * r + b] += moments[b] * group.loadings[j * q + a]
        for a in range(2):
            entry = rule.terms.entries[2 * j + a]
            if entry >= 0:
                each.d_table[entry] += weight * moments[r + a]
        if r > 1 and model.has_scores:
            each.scores[model.n_full + group.waves[j]] += weight * dot(each.cholesky + r, moments, r)
        moments += r + 2
    for a in range(r * r):
        each.cholesky[model.n_full + a] += weight * by_cholesky[a]
    add_mean_gradient(model, each, group, solved, work.row, weight, q)
    add_logit_gradient(model, each, work.row + group.n_measures, weight)


cdef inline vec add_integrated_of_shape(
    Model* model, Workspace* work, Quadrature* rule, Group* group, bint gradient, int q, int r
) noexcept nogil:
    cdef int i, j, k, a, b, n_waves = group.n_waves
    cdef vec total = splat(0), one = splat(1)
    cdef vec* slopes = rule.slopes
    cdef Group person = group[0]
    cdef bint is_normal, has_predictors = group.width > n_waves + 1, is_first = True
    cdef real weight = 0
    for k in range(model.n_classes):
        for j in range(n_waves):
            for a in range(r):
                slopes[a] = splat(0)
                for b in range(r):
                    slopes[a] += group.loadings[j * q + b] * model.classes[k].cholesky[b * r + a]
            slopes += r
    clear(rule.modes, model.n_classes * MODE_SIZE if r else 0)
    clear(work.row, n_waves)  # so that `subtract_mean` gives minus the mean
    for i in range(group.n_people):
        person.rows, person.auxiliary = group.rows + i * group.width, group.auxiliary + i * n_waves
        weight += weight_of(group, i)
        if i + 1 < group.n_people and is_repeated(&person):
            continue
        if is_first or has_predictors:
            load_row(work.row + n_waves, person.rows + n_waves, group.width - n_waves)
            for k in range(model.n_classes):
                subtract_mean(model, model.classes + k, group, work.row, rule.minus_means + k * n_waves, q)
        # Without a censored outcome a person is normal, and two nodes are exact.
        is_normal, is_first = not rule.family.is_exponential, False
        for j in range(n_waves if is_normal else 0):
            is_normal &= not is_censored(person.auxiliary[j])
        if r:
            find_modes(model, rule, &person, is_normal, r)
        else:
            add_terms_at_modes(model, rule, &person, 0)
        for k in range(model.n_classes):
            if r:
                work.posteriors[k] = integrate(model, work, rule, &person, k, is_normal, gradient, r)
            else:
                work.posteriors[k] = rule.terms.logs[k] - log_of(rule.terms.divisors + k)
                store_moments(work, rule, k, n_waves, k, model.n_classes, &one, 1, 0)
            work.posteriors[k] += dot(model.classes[k].logits, work.row + group.n_measures, model.n_covariates + 1)
        total += normalise(work.posteriors, model.n_classes) * weight
        for k in range(model.n_classes if gradient else 0):
            add_integrated_gradient(model, work, rule, group, k, work.posteriors[k] * weight, q, r)
        weight = 0
    return total


cdef inline bint is_repeated(Group* person) noexcept nogil:
    """Whether the next person has the same row, as many do with a few grades."""
    cdef int a
    for a in range(person.width):
        if person.rows[a] != person.rows[person.width + a]:
            return False
    for a in range(person.n_waves):
        if person.auxiliary[a] != person.auxiliary[person.n_waves + a]:
            return False
    return True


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
