# BFGS from many starts at once. Each lane runs on its own, and takes the next start when it is done.

cdef enum:
    MOST_LANES = 16
    MOST_BACKTRACKS = 12
    MOST_RESETS = 3

# A logit that separates classes grows without limit. Past this, rounding would decide the likelihood.
cdef double LARGEST_PARAMETER = 100 if sizeof(real) == 4 else 1e9
# An inexact quadrature's gradient can lead downhill, in steps that each lie within the noise.
cdef double MOST_DRIFT = INFINITY if sizeof(real) == 4 else 0.2


cdef struct Run:
    int start  # -1 when the lane is idle
    int passes, backtracks, resets, calm
    bint fresh  # nothing has been learnt of the Hessian yet
    double loglik, highest, slope, step, progress, largest, noise


cdef class Optimiser:
    """Maximises a `Likelihood`. `inverse_hessian` approximates the inverse of the information."""

    cdef Likelihood likelihood
    cdef Arena arena
    cdef int size
    cdef double rounding
    cdef Run runs[MOST_LANES]
    cdef vec* point
    cdef vec* gradient
    cdef vec* direction
    cdef vec* trial
    cdef vec* trial_gradient
    cdef vec* moved  # the inverse Hessian is owed the update: moved correction' + correction moved'
    cdef vec* correction
    cdef vec* image
    cdef vec* inverse_hessian  # lower triangle
    cdef const double[:, ::1] first_inverse_hessian
    cdef const double[:, ::1] scales

    def __init__(self, Likelihood likelihood, const double[:, ::1] inverse_hessian):
        cdef int size = likelihood.checked_size(inverse_hessian.shape[0])
        self.likelihood, self.first_inverse_hessian, self.size, self.arena = likelihood, inverse_hessian, size, Arena()
        self.rounding = 1e-7 if sizeof(real) == 4 else 1e-15
        self.point = self.arena.vectors(8 * size + size * (size + 1) // 2)
        self.gradient = self.point + size
        self.direction = self.gradient + size
        self.trial = self.direction + size
        self.trial_gradient = self.trial + size
        self.moved = self.trial_gradient + size
        self.correction = self.moved + size
        self.image = self.correction + size
        self.inverse_hessian = self.image + size

    def maximise(
        self, const double[:, ::1] starts, const double[:, ::1] scales, double tolerance, int most_passes,
        double slack=0, double incumbent=-INFINITY,
    ):
        """Optimise from each start; return the end points, their log-likelihoods and whether they converged.

        scales (n_starts, n_parameters) stretches the first inverse Hessian. A run has converged when it expects to
        gain less than `tolerance`. It is abandoned when it expects less than `slack` times its distance below
        `incumbent`. No run raises that: the highest may be collapsing.
        """
        cdef int n_starts = starts.shape[0], next_start = 0, n_active, lane, j
        cdef Run* run
        cdef double gain, little
        cdef bint stuck, spent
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
                self.runs[lane].start = -1
            while n_starts and not self.likelihood.stop[0]:
                n_active = 0
                for lane in range(LANES):
                    if self.runs[lane].start < 0 and next_start < n_starts:
                        self.begin(lane, next_start, &starts[next_start, 0])
                        next_start += 1
                    n_active += self.runs[lane].start >= 0
                if not n_active:
                    break
                self.advance()
                for lane in range(LANES):
                    run = self.runs + lane
                    if run.start < 0:
                        continue
                    gain = max(run.slope / 2, run.progress)
                    if not run.backtracks:
                        # The last few runs leave lanes idle, so they get less patience.
                        little = max(tolerance, slack * (incumbent - run.loglik) * LANES / n_active)
                        run.calm = run.calm + 1 if gain < little else 0
                    stuck = run.backtracks > MOST_BACKTRACKS or not run.slope > 0
                    spent = run.passes >= most_passes or run.largest > LARGEST_PARAMETER
                    if stuck and run.resets < MOST_RESETS and isfinite(run.loglik) and not gain < tolerance:
                        run.resets += 1
                        self.reset_inverse_hessian(lane)
                    elif stuck or spent or run.calm >= 3:
                        loglik[run.start] = run.loglik
                        converged[run.start] = isfinite(run.loglik) and gain < tolerance + run.noise
                        for j in range(self.size):
                            ends[run.start, j] = lanes_of(self.point + j)[lane]
                        run.start = -1
        return all_ends, logliks, flags.view(bool)

    cdef void begin(self, int lane, int start, const double* values) noexcept nogil:
        cdef int j
        memset(self.runs + lane, 0, sizeof(Run))
        self.runs[lane].start = start
        self.runs[lane].loglik = self.runs[lane].highest = -INFINITY
        for j in range(self.size):
            lanes_of(self.point + j)[lane] = values[j]
        self.reset_inverse_hessian(lane)

    cdef void reset_inverse_hessian(self, int lane) noexcept nogil:
        cdef int i, j
        cdef Run* run = self.runs + lane
        cdef const double* scales = &self.scales[run.start, 0]
        cdef vec* entry = self.inverse_hessian
        run.fresh, run.step, run.backtracks, run.calm = True, 0, 0, 0
        for i in range(self.size):
            lanes_of(self.direction + i)[lane] = 0
            lanes_of(self.gradient + i)[lane] = 0
            lanes_of(self.moved + i)[lane] = 0
            lanes_of(self.correction + i)[lane] = 0
            for j in range(i + 1):
                lanes_of(entry)[lane] = self.first_inverse_hessian[i, j] * scales[i] * scales[j]
                entry += 1

    cdef void advance(self) noexcept nogil:
        """Try one step in every lane: take it and learn from it, or shorten it."""
        cdef int j, lane, busy = 0, size = self.size
        cdef vec step = splat(0), taken = splat(0), trust = splat(0), inverse = splat(0)
        cdef vec loglik, slope, change, along, across, reach, largest, half = splat(0.5), one = splat(1)
        cdef Run* run
        for lane in range(LANES):
            if self.runs[lane].start >= 0:
                lanes_of(&step)[lane], busy = self.runs[lane].step, lane
        for j in range(size):
            self.trial[j] = self.point[j] + step * self.direction[j]
        # An idle lane copies a busy one, or its last point could hold them all to a slow path of the likelihood.
        for lane in range(LANES):
            for j in range(size if self.runs[lane].start < 0 else 0):
                lanes_of(self.trial + j)[lane] = lanes_of(self.trial + j)[busy]
        loglik = self.likelihood.compute(self.trial, self.trial_gradient)
        slope = dot(self.trial_gradient, self.direction, size)
        for lane in range(LANES):
            run = self.runs + lane
            if run.start >= 0 and self.judge(
                run, lanes_of(&loglik)[lane], lanes_of(&slope)[lane], lanes_of(&trust) + lane, lanes_of(&inverse) + lane
            ):
                lanes_of(&taken)[lane] = 1
        self.apply_inverse_hessian()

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
                run = self.runs + lane
                run.slope, run.step = lanes_of(&slope)[lane], 1 / lanes_of(&reach)[lane]
                run.largest = lanes_of(&largest)[lane]
                run.noise = self.likelihood.quadrature_error + self.rounding * (
                    3 * self.likelihood.sample.n_observations + run.largest * self.likelihood.sample.n_people
                )

    cdef bint judge(self, Run* run, double loglik, double slope, real* trust, real* inverse) noexcept nogil:
        """Whether to take the step. If so, set Powell's damping and 1 / (step . fall in gradient)."""
        cdef double expected = run.step * run.slope, rise = loglik - run.loglik
        cdef double s_dot_y = run.step * (run.slope - slope), assumed = run.step * expected
        cdef bint finite = isfinite(loglik) and isfinite(slope)
        run.passes += 1
        if run.fresh:
            run.fresh, run.slope, run.progress = False, 0, 0
            if finite:
                run.loglik = loglik
            return finite
        run.highest = max(run.highest, run.loglik)
        if fabs(rise) < run.noise and loglik > run.highest - MOST_DRIFT:
            # Rounding hides the change in height, but the slopes still show it.
            rise = run.step * (run.slope + slope) / 2
        if not (finite and rise >= 1e-4 * expected):
            run.backtracks += 1
            run.step *= min(0.5, max(0.1, expected / (2 * (expected - rise)))) if finite else 0.1
            return False
        trust[0] = 1 if s_dot_y >= 0.3 * assumed else 0.7 * assumed / (assumed - s_dot_y)
        inverse[0] = 1 / max(s_dot_y, 0.3 * assumed)
        run.loglik, run.progress, run.backtracks = loglik, rise, 0
        return True

    cdef void apply_inverse_hessian(self) noexcept nogil:
        """image = inverse_hessian trial_gradient, settling the owed update in the same sweep."""
        cdef int i, j
        cdef vec* entries = self.inverse_hessian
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
