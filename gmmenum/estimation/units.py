"""From standard coordinates to the user's units. Leading axes are kept, for numerical derivatives."""

import numpy as np

from gmmenum.estimation.layout import Layout
from gmmenum.model.growth import fixed_scores
from gmmenum.model.parameters import Floats, Parameters


def user_parameters(layout: Layout, rows: Floats, origin: float) -> Parameters:
    """The last class is the reference, and time counts from `origin`. Free growth has only its own origin."""
    spec, standard, shift = layout.spec, layout.standard, layout.shift
    parts, blocks = layout.parts(rows), {}
    to_factors, trend = standard.scale * standard.basis, standard.removed_trend
    loadings = layout.loadings(rows) if spec.model == "de" or spec.growth == "free" else np.empty(0)
    if spec.growth == "free":
        blocks["time_scores"], to_factors = _time_scores(layout, loadings)
    else:
        moved = spec.basis.shift(standard.origin, origin)
        to_factors, trend = moved @ to_factors, moved @ trend
    # The basis is triangular only up to rounding, which would give a fixed factor a variance.
    to_random = to_factors[..., : spec.n_random] * (np.arange(spec.n_factors) < spec.n_random)[:, None]
    per_unit = standard.whitening.T[: len(shift)]
    cholesky, logits = to_random @ parts["cholesky"], parts["logits"] - parts["logits"][..., -1:, :]
    means = parts["means"] + layout.mean_offset - parts["effects"] @ shift
    blocks |= {
        "growth_means": (to_factors @ means[..., None])[..., 0] + trend,
        "growth_covariance": cholesky @ np.swapaxes(cholesky, -1, -2),
        "residual_variances": standard.scale**2 * layout.residual_variances(rows),
        "class_logits": logits[..., -1] - logits[..., :-1] @ shift,
    }
    if spec.model != "u":
        roles = np.array(standard.data.roles)
        blocks["class_effects"] = logits[..., :-1] @ per_unit * (roles != "growth")
        if spec.model == "gp":
            blocks["growth_effects"] = to_factors @ parts["effects"] @ per_unit * (roles != "class")
        else:
            on_waves = loadings @ parts["effects"] + parts["direct"][..., :-1]
            blocks["wave_effects"] = standard.scale * on_waves @ per_unit * (roles != "class")
    if n_varying := len(standard.varying_scales):
        blocks["time_varying_effects"] = parts["varying"][..., :n_varying, :] * (
            standard.scale / standard.varying_scales[:, None]
        )
    if spec.transform == "estimated":
        raw = parts["varying"][..., -1, 0]
        blocks["bend"] = np.sign(standard.scale) * raw / np.hypot(1, raw)
    if spec.autocorrelated:
        raw = parts["autocorrelation"][..., 0]
        blocks["autocorrelation"] = (
            raw / np.hypot(1, raw) if spec.constants.whole_lags else np.exp(-1 / (raw**2 + 1e-12))
        )
    return Parameters.from_blocks(blocks | spec.family.from_raw(parts["family"], to_random))


def _time_scores(layout: Layout, loadings: Floats) -> tuple[Floats, Floats]:
    """The scores, two of which equal their times; and the matrix that gives the growth factors that go with them."""
    times, origin = layout.standard.data.wave_times, layout.spec.time_origin
    assert times is not None
    zero, far = fixed_scores(times, origin)
    curve = loadings[..., 1]
    stretch = (curve[..., far] - curve[..., zero]) / (times[far] - origin)
    to_factors = np.stack([loadings[..., zero, :], stretch[..., None] * [0, 1]], axis=-2)
    return (curve - curve[..., zero, None]) / stretch[..., None], layout.standard.scale * to_factors
