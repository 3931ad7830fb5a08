# The whole core. setup.py compiles it once for each instruction set and precision.

from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.string cimport memset

import numpy as np

include "lanes.pxi"
include "softmax.pxi"
include "sample.pxi"
include "covariance.pxi"
include "parameters.pxi"
include "groups.pxi"
include "factor_scores.pxi"
include "woodbury.pxi"
include "likelihood.pxi"
include "optimiser.pxi"
