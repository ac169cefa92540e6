import numpy as np
import pytest
from scipy.signal import lfilter

import exposura as ex
from exposura.convergence import diagnose
from exposura.resampling import BayesianBootstrap


def autoregressive(quantities, correlation, length=1000):
    noise = np.random.default_rng(0).normal(size=(quantities, 4, length + 200))
    return lfilter([1], [1, -correlation], noise)[..., 200:]


@pytest.mark.parametrize("quantities", [40, 400], ids=["ranked", "by batches"])
@pytest.mark.parametrize("correlation", [0, 0.8])
def test_effective_size_matches_theory(quantities, correlation):
    rhat, ess = diagnose(autoregressive(quantities, correlation))
    assert np.median(ess) == pytest.approx(4000 * (1 - correlation) / (1 + correlation), rel=0.15)
    assert np.median(rhat) < 1.02


@pytest.mark.parametrize("quantities", [1, 100])
def test_a_stray_chain_or_a_drift_is_seen(quantities):
    draws = autoregressive(quantities, 0)
    assert diagnose(draws + np.array([0, 0, 0, 1.5])[:, None])[0].min() > 1.1
    assert diagnose(draws[:, :1] + np.linspace(0, 3, 1000))[0].min() > 1.1


def test_resampling_noise_does_not_hide_poor_mixing():
    stuck = autoregressive(1, 0.995).reshape(1, -1)
    noisy = stuck + np.random.default_rng(1).normal(0, 1000, stuck.shape)
    assert not ex.Draws(noisy, stuck, chains=4).summary()["converged"].item()


def test_summary_equals_numpy_and_passes_over_failed_draws():
    values = np.random.default_rng(0).gamma(2, size=(3, 1, 1001))
    values[1, 0, :7] = np.nan
    summary, flat = ex.Draws(values, values).summary(0.9), values.reshape(3, -1)
    expected = np.nanquantile(flat, [0.05, 0.5, 0.95], axis=1).T
    assert summary[["lower", "estimate", "upper"]].to_numpy() == pytest.approx(expected)
    assert summary["se"].to_numpy() == pytest.approx(np.nanstd(flat, axis=1, ddof=1))


def test_bayesian_bootstrap_has_the_dirichlet_variance_on_sorted_rows():
    values = np.linspace(0, 1, 3000) ** 2
    weights = BayesianBootstrap(4000, len(values), False, np.random.default_rng(0))
    means = weights.of() @ values / weights.of().sum(axis=1)
    assert means.var() == pytest.approx(values.var() / (len(values) + 1), rel=0.08)
    assert np.array_equal(weights.of(slice(5, 9), slice(100, 200)), weights.of()[5:9, 100:200])
