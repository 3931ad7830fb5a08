# A pooled form for t and skewed classes that differ only in their means.
#
# A person's distance from class 0 is linear in the products of their row. Its change to another class, and the lean,
# are linear in the row. So the gradient needs only weighted sums of the rows and their products.

cdef struct Tile:
    # One class's part for TILE people.
    vec cross[TILE]  # gap' Sigma^-1 (y - mean_0 - gap / 2)
    vec posteriors[TILE]
    vec precisions[TILE]
    vec by_lean[TILE]
    vec by_spread[TILE]
    vec by_tail[TILE]
    vec lean_shift, total_by_lean


cdef inline vec weigh_tile(Tile* tiles, int n_classes, real* weights, int count) noexcept nogil:
    """Log weights become weighted posteriors, which are 0 past `count` people. Returns their log-likelihood."""
    cdef vec top[TILE]
    cdef vec totals[TILE]
    cdef vec loglik = splat(0)
    cdef real weight
    cdef int i, k
    for i in range(TILE):
        top[i], totals[i] = tiles.posteriors[i], splat(0)
        for k in range(1, n_classes):
            top[i] = larger(top[i], tiles[k].posteriors[i])
    for k in range(n_classes):
        for i in range(TILE):
            tiles[k].posteriors[i] = (tiles[k].posteriors[i] - top[i]) * LOG2_E
        exp2(tiles[k].posteriors, HALF_TILE)
        exp2(tiles[k].posteriors + HALF_TILE, HALF_TILE)
        for i in range(TILE):
            totals[i] += tiles[k].posteriors[i]
    for i in range(TILE):
        top[i] += logarithm(totals[i])
    for i in range(TILE):
        weight = 0 if i >= count else weights[i] if weights else 1
        loglik += top[i] * weight
        totals[i] = splat(weight) / totals[i]
    for k in range(n_classes):
        for i in range(TILE):
            tiles[k].posteriors[i] *= totals[i]
    return loglik


cdef inline vec skew_t_sums(
    Model* model, Workspace* work, Group* group, vec shrink, vec* by_spread, bint has_tails, bint has_skew
) noexcept nogil:
    """`coefficients` and `sums` hold the products' part, then the row's for the lean and for each class after the first."""
    cdef vec halves[TILE]  # minus half the distance from class 0
    cdef vec leans[TILE]
    cdef vec total = splat(0), by_tail = splat(0)
    cdef Density density
    cdef Tile* tiles = <Tile*>work.tiles
    cdef Tile* tile
    cdef Class* each
    cdef int i, k, step, count, width = group.width, n_pairs = n_products(group), n_predictors = model.n_covariates + 1
    cdef real* rows = group.rows
    cdef real* products = group.products
    clear(work.sums, n_pairs + model.n_classes * width)
    clear(tiles.cross, TILE)
    clear(leans, TILE)
    for step in range((group.n_people + TILE - 1) // TILE):
        count = min(group.n_people - step * TILE, TILE)
        find_logits(products, TILE, n_pairs, n_pairs, work.coefficients, halves)
        if has_skew:
            find_logits(rows, TILE, width, width, work.coefficients + n_pairs, leans)
        for k in range(model.n_classes):
            each, tile = model.classes + k, tiles + k
            if k:
                find_logits(rows, TILE, width, width, work.coefficients + n_pairs + k * width, tile.cross)
            find_logits(rows + group.n_measures, TILE, width, n_predictors, each.logits, tile.posteriors)
            for i in range(TILE):
                skew_t_density(
                    each, group.n_waves, larger(splat(-2) * (halves[i] + tile.cross[i]), splat(0)) if i < count else splat(0),
                    leans[i] - tile.lean_shift if i < count else splat(0), shrink, has_tails, has_skew, &density,
                )
                tile.posteriors[i] += density.log
                tile.precisions[i] = density.precision
                if has_tails:
                    tile.by_tail[i] = density.by_tail
                if has_skew:
                    tile.by_lean[i], tile.by_spread[i] = density.by_lean, density.by_spread
        total += weigh_tile(tiles, model.n_classes, group.weights + step * TILE if group.weights else NULL, count)

        clear(halves, TILE)
        clear(leans, TILE)
        for k in range(model.n_classes):
            each, tile = model.classes + k, tiles + k
            for i in range(TILE):
                halves[i] += tile.posteriors[i] * tile.precisions[i]
                if has_tails:
                    by_tail += tile.posteriors[i] * tile.by_tail[i]
                if has_skew:
                    tile.by_lean[i] *= tile.posteriors[i]
                    tile.by_spread[i] *= tile.posteriors[i]
                    leans[i] += tile.by_lean[i]
            if has_skew:
                tile.total_by_lean += tile_sum(tile.by_lean)
                by_spread[0] += tile_sum(tile.by_spread)
            if k:
                add_weighted(rows, TILE, width, width, tile.posteriors, tile.precisions, work.sums + n_pairs + k * width)
                add_weighted(rows + group.n_measures, TILE, width, n_predictors, tile.posteriors, NULL, each.logits + model.n_full)
        add_weighted(products, TILE, n_pairs, n_pairs, halves, NULL, work.sums)
        if has_skew:
            add_weighted(rows, TILE, width, width, leans, NULL, work.sums + n_pairs)
        rows += TILE * width
        products += TILE * n_pairs
    model.classes.d_table[TAIL] += by_tail
    return total


cdef vec add_pooled_skew_t(Model* model, Workspace* work, Group* group) noexcept nogil:
    cdef int j, k, q = model.n_factors, r = model.n_random, width = group.width, n_pairs = n_products(group)
    cdef int units = model.n_classes + 1
    cdef Class* first = model.classes
    cdef Tile* tiles = <Tile*>work.tiles
    cdef Solved skewness = solution(work, model.n_classes), pooled = solution(work, 0)
    cdef vec* linear = work.coefficients + n_pairs
    cdef vec total, distance, shrink = splat(1), by_spread = splat(0)
    find_quadratic_form(model, work, group, first, units, work.coefficients, q, r)
    if model.has_skew:
        shrink /= square_root(splat(1) + solve_curve(first.covariance, work, group, first.family, r, skewness, q, r))
        project(model, group, skewness, linear, q)
    for k in range(model.n_classes):
        tiles[k].lean_shift = tiles[k].total_by_lean = splat(0)
        if k:
            distance = solve_gap(model, work, group, k, solution(work, k), q, r)
            project(model, group, solution(work, k), linear + k * width, q)
            linear[(k + 1) * width - 1] -= splat(0.5) * distance
            tiles[k].lean_shift = dot(solution(work, k).factors, first.family, r * model.has_skew)

    if not model.has_skew:
        total = skew_t_sums(model, work, group, shrink, &by_spread, True, False)
    elif model.has_tails:
        total = skew_t_sums(model, work, group, shrink, &by_spread, True, True)
    else:
        total = skew_t_sums(model, work, group, shrink, &by_spread, False, True)

    add_form_gradient(model, work, group, first, units, work.sums, q, r)
    add_determinant_gradient(first.covariance, group, splat(group.size), q, r)
    for k in range(1, model.n_classes):
        add_ratio_gradient(model, work, group, k, solution(work, k), work.sums + n_pairs + k * width, q, r)
    if model.has_skew:
        # The weighted leans add up to skewness' error, for one pooled error.
        subtract_mean(model, first, group, work.sums + n_pairs, work.error, q)
        solve(first.covariance, group, work.error, pooled, q, r)
        add_mean_gradient(model, first, group, skewness, work.sums + n_pairs, splat(-1), q)
        for k in range(1, model.n_classes):
            add_gap_gradient(model, group, k, skewness, -tiles[k].total_by_lean, q)
            for j in range(q + group.n_waves):
                pooled.factors[j] -= tiles[k].total_by_lean * solution(work, k).factors[j]
        add_skewness_gradient(model, first, group, pooled, splat(1), r)
        add_skewness_gradient(model, first, group, skewness, splat(2) * by_spread, r)
        add_distance_gradient(first.covariance, group, skewness, pooled, splat(-2), r)
        add_distance_gradient(first.covariance, group, skewness, skewness, splat(-2) * by_spread, r)
    return total - splat(0.5 * group.size) * first.covariance.log_determinant
