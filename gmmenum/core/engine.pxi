# The whole core. setup.py compiles it once for each instruction set and precision.

from libc.math cimport INFINITY, erfc, exp, fabs, isfinite, sqrt
from libc.string cimport memset

import numpy as np

cdef enum:
    MOST_FACTORS = 8
    MOST_INTEGRATED = 3

include "lanes.pxi"
include "normal_cdf.pxi"
include "softmax.pxi"
include "sample.pxi"
include "covariance.pxi"
include "parameters.pxi"
include "means.pxi"
include "workspace.pxi"
include "skew_t.pxi"
include "people.pxi"
include "transform.pxi"
include "pooled.pxi"
include "pooled_skew_t.pxi"
include "factor_scores.pxi"
include "woodbury.pxi"
include "moments.pxi"
include "family.pxi"
include "quadrature.pxi"
include "censored.pxi"
include "ordinal.pxi"
include "counts.pxi"
include "likelihood.pxi"
include "optimiser.pxi"
