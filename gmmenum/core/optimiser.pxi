# BFGS from many starts at once. Each lane climbs on its own, and takes the next start when it is done.

cdef enum:
    MOST_LANES = 16
    MOST_RETREATS = 12
    MOST_RESETS = 3

# A logit that separates classes grows without limit. Past this, rounding would decide the likelihood.
cdef double LARGEST_PARAMETER = 100 if sizeof(real) == 4 else 1e9


cdef struct Climber:
    int start  # -1 when the lane is idle
    int passes, retreats, resets, calm
    bint fresh  # no curvature has been learnt yet
    double loglik, slope, step, progress, largest, noise


cdef class Optimiser:
    """Maximises a `Likelihood`. `curvature` approximates the inverse of the information."""

    cdef Likelihood likelihood
    cdef Arena arena
    cdef int size
    cdef double rounding
    cdef Climber climbers[MOST_LANES]
    cdef vec* point
    cdef vec* gradient
    cdef vec* direction
    cdef vec* trial
    cdef vec* trial_gradient
    cdef vec* moved  # curvature is owed the update: moved correction' + correction moved'
    cdef vec* correction
    cdef vec* image
    cdef vec* curvature  # lower triangle
    cdef const double[:, ::1] first_curvature
    cdef const double[:, ::1] scales

    def __init__(self, Likelihood likelihood, const double[:, ::1] curvature):
        cdef int size = likelihood.checked_size(curvature.shape[0])
        self.likelihood, self.first_curvature, self.size, self.arena = likelihood, curvature, size, Arena()
        self.rounding = 1e-7 if sizeof(real) == 4 else 1e-15
        self.point = self.arena.vectors(8 * size + size * (size + 1) // 2)
        self.gradient = self.point + size
        self.direction = self.gradient + size
        self.trial = self.direction + size
        self.trial_gradient = self.trial + size
        self.moved = self.trial_gradient + size
        self.correction = self.moved + size
        self.image = self.correction + size
        self.curvature = self.image + size

    def maximise(
        self, const double[:, ::1] starts, const double[:, ::1] scales, double tolerance, int most_passes,
        double slack=0, double bar=-INFINITY, double enough=INFINITY, bint raise_bar=True,
    ):
        """Climb from each start; return the end points, their log-likelihoods and whether they converged.

        scales (n_starts, n_parameters) stretches the first curvature. A climb has converged when it expects
        to gain less than `tolerance`. It is abandoned when it expects less than `slack` times its distance
        from `bar`, which rises with the best climb. All stop once one passes `enough`.
        """
        cdef int n_starts = starts.shape[0], next_start = 0, n_active, lane, j
        cdef Climber* climber
        cdef double gain, little
        cdef bint reached = False, stuck, spent
        self.likelihood.checked_size(starts.shape[1])
        if scales.shape[0] != n_starts or scales.shape[1] != self.size:
            raise ValueError("scales must have the shape of starts")
        self.scales = scales
        all_ends, logliks, flags = np.array(starts), np.full(n_starts, -np.inf), np.zeros(n_starts, np.uint8)
        cdef double[:, ::1] ends = all_ends
        cdef double[::1] loglik = logliks
        cdef unsigned char[::1] converged = flags

        with nogil:
            for lane in range(LANES):
                self.climbers[lane].start = -1
            while n_starts and not reached and not self.likelihood.stop[0]:
                n_active = 0
                for lane in range(LANES):
                    if self.climbers[lane].start < 0 and next_start < n_starts:
                        self.begin(lane, next_start, &starts[next_start, 0])
                        next_start += 1
                    n_active += self.climbers[lane].start >= 0
                if not n_active:
                    break
                self.advance()
                for lane in range(LANES):
                    climber = self.climbers + lane
                    if climber.start < 0:
                        continue
                    if raise_bar:
                        bar = max(bar, climber.loglik)
                    gain = max(climber.slope / 2, climber.progress)
                    if not climber.retreats:
                        # The last few climbs leave lanes idle, so they get less patience.
                        little = max(tolerance, slack * (bar - climber.loglik) * LANES / n_active)
                        climber.calm = climber.calm + 1 if gain < little else 0
                    stuck = climber.retreats > MOST_RETREATS or not climber.slope > 0
                    spent = climber.passes >= most_passes or climber.largest > LARGEST_PARAMETER
                    if stuck and climber.resets < MOST_RESETS and isfinite(climber.loglik) and not gain < tolerance:
                        climber.resets += 1
                        self.forget_curvature(lane)
                    elif stuck or spent or climber.calm >= 3 or climber.loglik > enough:
                        reached |= climber.loglik > enough
                        loglik[climber.start] = climber.loglik
                        converged[climber.start] = isfinite(climber.loglik) and gain < tolerance + climber.noise
                        for j in range(self.size):
                            ends[climber.start, j] = lanes_of(self.point + j)[lane]
                        climber.start = -1
        return all_ends, logliks, flags.view(bool)

    cdef void begin(self, int lane, int start, const double* values) noexcept nogil:
        cdef int j
        memset(self.climbers + lane, 0, sizeof(Climber))
        self.climbers[lane].start = start
        self.climbers[lane].loglik = -INFINITY
        for j in range(self.size):
            lanes_of(self.point + j)[lane] = values[j]
        self.forget_curvature(lane)

    cdef void forget_curvature(self, int lane) noexcept nogil:
        cdef int i, j
        cdef Climber* climber = self.climbers + lane
        cdef const double* scales = &self.scales[climber.start, 0]
        cdef vec* entry = self.curvature
        climber.fresh, climber.step, climber.retreats, climber.calm = True, 0, 0, 0
        for i in range(self.size):
            lanes_of(self.direction + i)[lane] = 0
            lanes_of(self.gradient + i)[lane] = 0
            lanes_of(self.moved + i)[lane] = 0
            lanes_of(self.correction + i)[lane] = 0
            for j in range(i + 1):
                lanes_of(entry)[lane] = self.first_curvature[i, j] * scales[i] * scales[j]
                entry += 1

    cdef void advance(self) noexcept nogil:
        """Try one step in every lane: take it and learn from it, or shorten it."""
        cdef int j, lane, busy = 0, size = self.size
        cdef vec step = splat(0), taken = splat(0), trust = splat(0), inverse = splat(0)
        cdef vec loglik, slope, change, along, across, reach, largest, half = splat(0.5), one = splat(1)
        cdef Climber* climber
        for lane in range(LANES):
            if self.climbers[lane].start >= 0:
                lanes_of(&step)[lane], busy = self.climbers[lane].step, lane
        for j in range(size):
            self.trial[j] = self.point[j] + step * self.direction[j]
        # An idle lane copies a busy one, or its last point could hold them all to a slow path of the likelihood.
        for lane in range(LANES):
            for j in range(size if self.climbers[lane].start < 0 else 0):
                lanes_of(self.trial + j)[lane] = lanes_of(self.trial + j)[busy]
        loglik = self.likelihood.compute(self.trial, self.trial_gradient)
        slope = dot(self.trial_gradient, self.direction, size)
        for lane in range(LANES):
            climber = self.climbers + lane
            if climber.start >= 0 and self.judge(
                climber, lanes_of(&loglik)[lane], lanes_of(&slope)[lane], lanes_of(&trust) + lane, lanes_of(&inverse) + lane
            ):
                lanes_of(&taken)[lane] = 1
        self.apply_curvature()

        # The damped fall in gradient is y = trust (g - g_trial) + (1 - trust) step g, and H g is the direction.
        along = trust + (one - trust) * step
        across = splat(0)
        for j in range(size):
            change = along * self.gradient[j] - trust * self.trial_gradient[j]
            self.correction[j] = along * self.direction[j] - trust * self.image[j]
            across += change * self.correction[j]
        across = half * (one + across * inverse)
        for j in range(size):
            change = step * self.direction[j]
            self.moved[j] = where_less(half, taken, change, splat(0))
            self.correction[j] = where_less(half, taken, (across * change - self.correction[j]) * inverse, splat(0))
        along, across = dot(self.correction, self.trial_gradient, size), dot(self.moved, self.trial_gradient, size)
        reach, largest = splat(1), splat(0)
        for j in range(size):
            change = self.image[j] + self.moved[j] * along + self.correction[j] * across
            self.direction[j] = change = where_less(half, taken, change, self.direction[j])
            self.point[j] = where_less(half, taken, self.trial[j], self.point[j])
            self.gradient[j] = where_less(half, taken, self.trial_gradient[j], self.gradient[j])
            # No parameter moves by more than 1 plus its own size.
            reach = larger(magnitude(change) / (one + magnitude(self.point[j])), reach)
            largest = larger(magnitude(self.point[j]), largest)
        slope = dot(self.gradient, self.direction, size)
        for lane in range(LANES):
            if lanes_of(&taken)[lane]:
                climber = self.climbers + lane
                climber.slope, climber.step = lanes_of(&slope)[lane], 1 / lanes_of(&reach)[lane]
                climber.largest = lanes_of(&largest)[lane]
                climber.noise = self.rounding * (
                    3 * self.likelihood.sample.n_observations + climber.largest * self.likelihood.sample.n_people
                )

    cdef bint judge(self, Climber* climber, double loglik, double slope, real* trust, real* inverse) noexcept nogil:
        """Whether to take the step. If so, set Powell's damping and 1 / (step . fall in gradient)."""
        cdef double expected = climber.step * climber.slope, rise = loglik - climber.loglik
        cdef double bend = climber.step * (climber.slope - slope), assumed = climber.step * expected
        cdef bint finite = isfinite(loglik) and isfinite(slope)
        climber.passes += 1
        if climber.fresh:
            climber.fresh, climber.slope, climber.progress = False, 0, 0
            if finite:
                climber.loglik = loglik
            return finite
        if fabs(rise) < climber.noise:
            # Rounding hides the change in height, but the slopes still show it.
            rise = climber.step * (climber.slope + slope) / 2
        if not (finite and rise >= 1e-4 * expected):
            climber.retreats += 1
            climber.step *= min(0.5, max(0.1, expected / (2 * (expected - rise)))) if finite else 0.1
            return False
        trust[0] = 1 if bend >= 0.3 * assumed else 0.7 * assumed / (assumed - bend)
        inverse[0] = 1 / max(bend, 0.3 * assumed)
        climber.loglik, climber.progress, climber.retreats = loglik, rise, 0
        return True

    cdef void apply_curvature(self) noexcept nogil:
        """image = curvature trial_gradient, settling the owed update in the same sweep."""
        cdef int i, j
        cdef vec* entries = self.curvature
        cdef vec* moved = self.moved
        cdef vec* correction = self.correction
        cdef vec* gradient = self.trial_gradient
        cdef vec* image = self.image
        cdef vec entry, total, moved_i, correction_i, gradient_i
        for i in range(self.size):
            total, moved_i, correction_i, gradient_i = splat(0), moved[i], correction[i], gradient[i]
            for j in range(i):
                entry = entries[j] + moved_i * correction[j] + correction_i * moved[j]
                entries[j] = entry
                total += entry * gradient[j]
                image[j] += entry * gradient_i
            entries[i] += splat(2) * moved_i * correction_i
            image[i] = total + entries[i] * gradient_i
            entries += i + 1
