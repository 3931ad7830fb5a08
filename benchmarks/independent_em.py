"""Plain EM for linear growth mixtures, from many starts at once. It shares no code with gmmenum.

Arrays lead with the start and the class, then the pattern of missing waves. A person is u = (y, 1, x), with 0 for a
missing y, so every density and update is linear in u u'.
"""

from typing import NamedTuple

import numpy as np

# The share of the starts that go on, and for how many steps.
STAGES = ((1, 25), (1 / 2, 40), (1 / 5, 100), (1 / 10, 200), (1 / 40, 1000))
SETTLED = 1e-3  # a run that still gains more in a step may be on its way to collapse
LEAST_VARIANCE = 1e-6  # of the outcome's; any less and Woodbury's identity loses its digits
THRESHOLD = 8  # log odds per SD


class State(NamedTuple):
    coefficients: np.ndarray  # (S, K, 2, R): the growth factors on (1, x)
    psi: np.ndarray  # (S, K, 2, 2)
    theta: np.ndarray  # (S, K, T)
    logits: np.ndarray  # (S, K, R)


def merit(loglik, slopes, n):
    """The log-likelihood, less a charge for each threshold. `slopes` are the classes' on one standard covariate."""
    return loglik - 2 * np.log(n) * (np.diff(np.sort(slopes)) > THRESHOLD).sum()


class Mixture:
    def __init__(self, outcomes, times, covariate, vary, lcga, n_classes):
        self.vary, self.lcga, self.k, (self.n, self.t) = vary, lcga, n_classes, outcomes.shape
        self.masks, pattern, counts = np.unique(~np.isnan(outcomes), axis=0, return_inverse=True, return_counts=True)
        order, scale = np.argsort(pattern), np.nanstd(outcomes)
        self.groups = [slice(end - count, end) for count, end in zip(counts, counts.cumsum(), strict=True)]
        self.y = (outcomes[order] - np.nanmean(outcomes)) / scale
        self.shift = -np.isfinite(outcomes).sum() * np.log(scale * np.sqrt(2 * np.pi))
        standard = [] if covariate is None else [(covariate[order] - covariate.mean()) / covariate.std()]
        self.z = np.column_stack([np.ones(self.n), *standard])
        self.loadings = np.column_stack([np.ones(self.t), (times - times.mean()) / times.std()])
        u = np.hstack([np.nan_to_num(self.y), self.z])
        self.products = (u[:, :, None] * u[:, None]).reshape(self.n, -1)

        # Which free parameter each class's coefficients are.
        own = np.zeros((2, self.z.shape[1]), bool)
        own[0, 0], own[1, 0], own[:, 1:] = True, "intercept" not in vary, "effects" in vary
        labels = np.arange(own.size) + own.size * np.arange(n_classes)[:, None] * own.ravel()
        self.constraints = 1.0 * (labels[:, :, None] == np.unique(labels))

    def starts(self, count, rng):
        """Each class lies towards a random person's own line; half of the starts favour unusual people."""
        seen = np.isfinite(self.y)
        mean = np.linalg.lstsq(self.loadings, np.nanmean(self.y, axis=0))[0]
        information = np.einsum("nt,ta,tb->nab", seen, self.loadings, self.loadings) + 0.3 * np.eye(2)
        totals = np.nan_to_num(self.y - self.loadings @ mean) @ self.loadings
        lines = np.linalg.solve(information, totals[..., None])[..., 0]
        spread, shape = np.cov(lines.T), (count, self.k)
        distances = (lines @ np.linalg.inv(spread) * lines).sum(axis=1) ** 2
        people = rng.integers(self.n, size=shape)
        people[::2, 1:] = rng.choice(self.n, people[::2, 1:].shape, p=distances / distances.sum())
        coefficients, logits = np.zeros((*shape, 2, self.z.shape[1])), np.zeros((*shape, self.z.shape[1]))
        coefficients[..., 0] = mean + lines[people] * rng.uniform(0.5, 1.1, (count, 1, 1))
        logits[..., 0] = np.log(rng.dirichlet(np.ones(self.k), count))
        logits[..., 1:] = rng.normal(0, 0.7, logits[..., 1:].shape)

        def scales(part):
            return np.broadcast_to(rng.uniform(0.1, 1, shape if part in self.vary else (count, 1)), shape)

        noise = np.nanvar(self.y - lines @ self.loadings.T * (not self.lcga), axis=0) + 0.01
        psi = scales("covariance")[..., None, None] * spread * (not self.lcga)
        return State(coefficients, psi, 2 * scales("residuals")[..., None] * noise, logits)

    def _to_residuals(self, coefficients):
        """The matrix that takes u to y less its mean."""
        identity = np.broadcast_to(np.eye(self.t), (*coefficients.shape[:2], self.t, self.t))
        return np.concatenate([identity, -self.loadings @ coefficients], axis=-1)[:, :, None]

    def _precisions(self, state):
        """The inverse covariance of each pattern's waves, padded with 0, and its log determinant."""
        inverse = self.masks / state.theta[:, :, None]
        weighted, psi = inverse[..., None] * self.loadings, state.psi[:, :, None]
        inner = np.eye(2) + self.loadings.T @ weighted @ psi
        precisions = inverse[..., None] * np.eye(self.t) - weighted @ (psi @ np.linalg.inv(inner)) @ weighted.mT
        return precisions, np.log(state.theta) @ self.masks.T + np.log(np.abs(np.linalg.det(inner)))

    def step(self, state):
        """The log-likelihoods and class sizes of `state`, and the next state."""
        shape, t = state.theta.shape[:2], self.t
        (precisions, determinants), to_residuals = self._precisions(state), self._to_residuals(state.coefficients)
        forms = (to_residuals.mT @ precisions @ to_residuals).reshape(-1, len(self.groups), self.products.shape[1])
        forms[:, :, t * (t + self.z.shape[1]) + t] += determinants.reshape(len(forms), -1)
        distances = np.hstack([forms[:, at] @ self.products[group].T for at, group in enumerate(self.groups)])
        log_priors = state.logits @ self.z.T if self.z.shape[1] > 1 else state.logits
        log_priors = log_priors - log_priors.max(axis=1, keepdims=True)
        log_priors -= np.log(np.exp(log_priors).sum(axis=1, keepdims=True))
        joint = log_priors - distances.reshape(*shape, -1) / 2
        largest = joint.max(axis=1, keepdims=True)
        posteriors = np.exp(np.maximum(joint - largest, -60))
        totals = posteriors.sum(axis=1, keepdims=True)
        posteriors /= totals
        logliks = (largest + np.log(totals)).sum(axis=(1, 2)) + self.shift

        flat = posteriors.reshape(-1, self.n)
        moments = np.stack([flat[:, group] @ self.products[group] for group in self.groups], axis=1)
        moments = moments.reshape(*precisions.shape[:3], *[t + self.z.shape[1]] * 2)
        coefficients = self._means(precisions, moments)
        psi, theta = self._variances(state, coefficients, precisions, moments)
        following = State(coefficients, psi, theta, self._logits(state.logits, log_priors, posteriors))
        return logliks, posteriors.sum(axis=2), following

    def _means(self, precisions, moments):
        """Generalised least squares."""
        t, weighted, shape, size = self.t, self.loadings.T @ precisions, moments.shape[:2], 2 * self.z.shape[1]
        normal = np.einsum("skpab,skpcd->skacbd", weighted @ self.loadings, moments[..., t:, t:])
        normal = (self.constraints.mT @ normal.reshape(*shape, size, size) @ self.constraints).sum(axis=1)
        right = self.constraints.mT @ (weighted @ moments[..., :t, t:]).sum(axis=2).reshape(*shape, size, 1)
        free = np.linalg.solve(normal + 1e-8 * np.eye(normal.shape[-1]), right.sum(axis=1))
        return (self.constraints @ free[:, None]).reshape(*shape, 2, -1)

    def _variances(self, state, coefficients, precisions, moments):
        """Laird and Ware's update, with the growth factors as missing data."""
        to_residuals, counts, psi = (
            self._to_residuals(coefficients),
            moments[..., self.t, self.t],
            state.psi[:, :, None],
        )
        whitened = precisions @ to_residuals
        cross = moments @ whitened.mT
        excess = whitened @ cross - counts[..., None, None] * precisions

        def pooled(values, part):
            return values.sum(axis=2) if part in self.vary else values.sum(axis=(1, 2))[:, None]

        of_waves = pooled(np.diagonal(excess, axis1=3, axis2=4), "residuals")
        theta = state.theta + state.theta**2 * of_waves / pooled(counts[..., None] * self.masks, "residuals")
        theta = np.maximum(theta, LEAST_VARIANCE)
        if self.lcga:
            return state.psi, theta

        # Liu, Rubin and Wu's expansion, a regression on the factors, without which EM crawls to a singular psi.
        squares = counts[..., None, None] * psi + psi @ self.loadings.T @ excess @ self.loadings @ psi
        weighted = self.loadings.T * (self.masks / theta[:, :, None])[..., None, :]
        information = weighted @ self.loadings
        normal = pooled(information[..., :, None, :, None] * squares[..., None, :, None, :], "covariance")
        right = pooled(weighted @ to_residuals @ cross @ self.loadings @ psi - information @ squares, "covariance")
        normal, right = normal.reshape(len(theta), -1, 4, 4), right.reshape(len(theta), -1, 4, 1)
        ridge = (1e-9 * np.trace(normal, axis1=2, axis2=3)[..., None, None] + 1e-9) * np.eye(4)
        expansion = np.eye(2) + np.linalg.solve(normal + ridge, right).reshape(len(theta), -1, 2, 2)
        psi = expansion @ pooled(squares, "covariance") @ expansion.mT / pooled(counts, "covariance")[..., None, None]
        # Rounding must not make a variance negative.
        values, vectors = np.linalg.eigh(psi)
        return np.broadcast_to(vectors * np.maximum(values, 0)[..., None, :] @ vectors.mT, state.psi.shape), theta

    def _logits(self, logits, log_priors, posteriors):
        if self.z.shape[1] == 1:
            return np.log(posteriors.mean(axis=2, keepdims=True))
        priors, size = np.exp(log_priors), logits[0].size
        spread = (priors[:, :, None] * self.z.T).reshape(len(logits), size, self.n)
        blocks = (spread @ self.z).reshape(*logits.shape, -1)
        hessian = np.einsum("skab,kl->skalb", blocks, np.eye(self.k)).reshape(-1, size, size) - spread @ spread.mT
        gradient = ((posteriors - priors) @ self.z).reshape(-1, size, 1)
        newton = np.linalg.solve(hessian + 1e-4 * np.eye(size), gradient)
        return logits + (newton / np.maximum(np.abs(newton).max(axis=1, keepdims=True), 1)).reshape(logits.shape)

    def acceptable(self, state, sizes, min_class):
        """No class is too small, a twin of another, or collapsed."""
        covariances = self.loadings @ state.psi @ self.loadings.T + state.theta[..., None] * np.eye(self.t)
        sound = np.linalg.eigvalsh(covariances)[..., 0] > 10 * LEAST_VARIANCE
        if "residuals" in self.vary:
            n_own = 2 + self.t + 3 * ("covariance" in self.vary)
            min_class = max(min_class, n_own + 1)
            root = np.linalg.inv(np.linalg.cholesky(np.einsum("sk,skab->sab", sizes / self.n, covariances)))[:, None]
            sound &= np.linalg.eigvalsh(root @ covariances @ root.mT)[..., 0] * np.minimum(sizes, 500) >= 0.5
        values = np.concatenate([each.reshape(*sizes.shape, -1) for each in state[:3]], axis=2)
        first, second = np.triu_indices(self.k, 1)
        distinct = (np.abs(values[:, first] - values[:, second]).max(axis=2) > 0.01).all(axis=1)
        return distinct & (sound & (sizes >= min_class - 0.5)).all(axis=1)

    def best(self, n_starts, rng, further_steps=0, min_class=5):
        """The merit, log-likelihood and smallest class of the best acceptable maximum."""
        state, found = self.starts(n_starts, rng), []
        merits = np.zeros(n_starts)
        for share, n_steps in STAGES + ((STAGES[-1][0], further_steps),) * bool(further_steps):
            kept = np.argsort(-merits, kind="stable")[: min(max(round(share * n_starts), 3), np.isfinite(merits).sum())]
            if not len(kept):
                break
            following, logliks = State(*(each[kept] for each in state)), -np.inf
            # A singular psi is a fixed point of EM even where it is only a saddle, so step off it.
            following = following._replace(psi=following.psi + 0.01 * np.eye(2) * (not self.lcga))
            for _ in range(n_steps):
                state, before = following, logliks
                logliks, sizes, following = self.step(state)
                if np.abs(logliks - before).max() < 1e-6:
                    break
            slopes = state.logits[..., 1:].reshape(len(kept), -1)
            merits = np.array([merit(*pair, self.n) for pair in zip(logliks, slopes, strict=True)])
            merits[~self.acceptable(state, sizes, min_class)] = -np.inf
            settled = np.isfinite(merits) & (np.abs(logliks - before) < SETTLED)
            found = list(zip(merits[settled], logliks[settled], sizes.min(axis=1)[settled], strict=True))
        return tuple(map(float, max(found, default=(-np.inf, -np.inf, 0))))
