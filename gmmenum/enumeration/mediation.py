"""GP-GMM against DE-GMM: do the growth factors carry the covariates' whole effect?"""

import numpy as np

from gmmenum.enumeration.chisquare import weighted_chisquare_tail
from gmmenum.enumeration.fits import Fit, Mediation
from gmmenum.enumeration.sequence import ModelSequence
from gmmenum.estimation.inference import Sandwich
from gmmenum.estimation.search import SAME_MAXIMUM


def mediation_test(fit: Fit, nested: Fit, sequence: ModelSequence, survey_errors: Sandwich | None) -> Mediation | None:
    """A likelihood ratio test. In a survey design that is no chi-square, so it is Wald's test of the direct effects."""
    df = fit.n_parameters - nested.n_parameters
    if not df or fit.loglik is None or nested.loglik is None:
        return None
    # DE falls below GP only where GP's solution leads it to a class too small to keep. Then their classes differ.
    if fit.loglik < nested.loglik - SAME_MAXIMUM:
        return None
    statistic = max(2 * (fit.loglik - nested.loglik), 0.0)
    if survey_errors:
        layout = sequence.problem.layout(fit.classes)
        direct = np.unique(layout.index[:, layout.segment["direct"]])
        effects, covariance = (
            sequence.maxima[fit.classes].point[direct],
            survey_errors.covariance[np.ix_(direct, direct)],
        )
        if np.linalg.matrix_rank(covariance) < df:
            return None
        statistic = float(effects @ np.linalg.solve(covariance, effects))
    return Mediation(statistic, df, weighted_chisquare_tail(np.ones(df), statistic), wald=bool(survey_errors))
