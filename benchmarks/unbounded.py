"""The paper's models with variances that may go negative, as in Mplus. The likelihood shares no code with gmmenum.

A class's values are its growth means (2), growth covariance (3), residual variances (5), the covariate's effect on each
wave (5), and its logit's intercept and slope.
"""

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

LOADINGS = np.vander(np.arange(5.0), 2, increasing=True)
MEANS, PSI, THETA, EFFECTS, LOGITS = slice(2), slice(2, 5), slice(5, 10), slice(10, 15), slice(15, 17)
LEAST_VARIANCE = 0.01  # of any combination of waves. Below it a class is collapsing, and Mplus would drop the start.


class Unbounded:
    def __init__(self, outcomes, covariate, model, vary, n_classes):
        self.y, self.x, self.k = outcomes, covariate - covariate.mean(), n_classes
        each, shared = np.eye(n_classes), np.ones((n_classes, 1))
        parts = [  # which classes share a parameter, and the values that it moves
            (each, np.eye(1)),
            (shared if "intercept" in vary else each, np.eye(1)),
            (each if "covariance" in vary else shared, np.eye(3)),
            (shared, np.eye(5)),
            (shared, {"u": np.empty((5, 0)), "gp": LOADINGS, "de": np.eye(5)}[model]),
            (each[:, :-1], np.eye(2)[:, : 1 if model == "u" else 2]),
        ]
        self.links = np.vstack([block_diag(*(np.kron(who[[k]], what) for who, what in parts)) for k in range(self.k)])

    def point_of(self, estimates):
        effects, slopes = np.zeros((self.k, 5, 1)), np.zeros((self.k, 1))
        if estimates.class_effects is not None:
            slopes = estimates.class_effects
            effects = LOADINGS @ estimates.growth_effects if estimates.wave_effects is None else estimates.wave_effects
        psi = estimates.growth_covariance[:, [0, 0, 1], [0, 1, 1]]
        values = estimates.growth_means, psi, estimates.residual_variances, effects[..., 0], estimates.class_logits
        return np.linalg.lstsq(self.links, np.column_stack([*values, slopes]).ravel())[0]

    def covariances(self, values):
        psi = values[:, PSI][:, [[0, 1], [1, 2]]]
        return LOADINGS @ psi @ LOADINGS.T + values[:, THETA, None] * np.eye(5)

    def scores(self, point):
        """The log-likelihood, and each person's gradient."""
        values, x = (self.links @ point).reshape(self.k, -1), self.x
        roots = np.linalg.cholesky(covariances := self.covariances(values))
        precisions = np.linalg.inv(covariances)
        errors = self.y.T - (values[:, MEANS] @ LOADINGS.T)[..., None] - values[:, EFFECTS, None] * x
        solved, priors = precisions @ errors, values[:, LOGITS] @ np.vstack([np.ones_like(x), x])
        priors = np.exp(priors - priors.max(axis=0))
        priors /= priors.sum(axis=0)
        scales = np.sqrt(2 * np.pi) * np.diagonal(roots, 0, 1, 2)
        joint = priors * np.exp(-(errors * solved).sum(axis=1) / 2) / scales.prod(axis=1, keepdims=True) + 1e-300
        posteriors, factors = joint / joint.sum(axis=0), LOADINGS.T @ solved
        first, second = [0, 0, 1], [0, 1, 1]
        by_psi = factors[:, first] * factors[:, second] - (LOADINGS.T @ precisions @ LOADINGS)[:, first, second, None]
        by_theta = solved**2 - np.diagonal(precisions, 0, 1, 2)[..., None]
        within = np.hstack([factors, by_psi * [[0.5], [1], [0.5]], by_theta / 2, solved * x]) * posteriors[:, None]
        surplus = (posteriors - priors)[:, None]
        scores = np.hstack([within, surplus, surplus * x]).reshape(-1, len(x))
        return np.log(joint.sum(axis=0)).sum(), scores.T @ self.links

    def maximum_from(self, start):
        """The start itself, if the way up ends in a collapse."""
        scores = self.scores(start)[1]
        whitening = np.linalg.inv(np.linalg.cholesky(scores.T @ scores + np.eye(len(start)))).T

        def cost(step):
            try:
                loglik, scores = self.scores(start + whitening @ step)
            except np.linalg.LinAlgError:
                return 1e9, 0 * step
            return -loglik, -scores.sum(axis=0) @ whitening

        found = minimize(cost, 0 * start, jac=True, method="BFGS", options={"gtol": 3e-3, "maxiter": 200})
        end = start + whitening @ found.x
        least = np.linalg.eigvalsh(self.covariances((self.links @ end).reshape(self.k, -1))).min()
        return end if found.success and least > LEAST_VARIANCE else start

    def sandwich(self, point):
        """The log-likelihood, the scores and the robust covariance."""
        loglik, scores = self.scores(point)
        nearby = np.array([self.scores(point + step)[1].sum(axis=0) for step in 1e-7 * np.eye(len(point))])
        information = (scores.sum(axis=0) - nearby) / 1e-7
        inverse = np.linalg.pinv((information + information.T) / 2, 1e-8, hermitian=True)
        return loglik, scores, inverse @ scores.T @ scores @ inverse
