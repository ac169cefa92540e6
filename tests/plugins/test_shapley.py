import itertools

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import exposura as ex
from exposura_plugins.effects import AverageEffect
from exposura_plugins.shapley import Shapley
from helpers import linear_table, quick, run

NAMES = ["a", "b", "c", "unused"]
LOW = dict.fromkeys(NAMES, -1.0)


def risk(rows, strength=1.0):
    a, b, c, x = (np.asarray(rows[name]) for name in "abcx")
    return expit(-1 + x / 2 + strength * (0.4 * a + 0.3 * b * (c > 0) + 0.2 * a * b * c))


@attrs.frozen
class Known(ex.OutcomeModel, ex.Surface):
    name = "known"

    def fit(self, study, context):
        return self

    def predict(self, rows):
        return np.array([risk(rows, strength) for strength in (1, 1, 1, 0.5, 2)])


def people(rows=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=[*NAMES, "x"])
    table["unused"] = 0.9 * table["a"] + np.sqrt(0.19) * table["unused"]
    return table.assign(y=rng.random(rows) < risk(table))


def brute_force(table, players, fillers):
    """Every ordering, for every filler of the absent exposures: (players + φ₀) x rows."""

    def fraction(present, filler):
        kept = [name for k in present for name in players[k]]
        hybrid = table.assign(**{name: filler[name] for name in NAMES if name not in kept})
        return 1 - risk(table.assign(**LOW)) / risk(hybrid)

    orders = list(itertools.permutations(range(len(players))))
    values = np.zeros((len(players) + 1, len(table)))
    for filler, order in itertools.product(fillers, orders):
        payoffs = [fraction(order[:size], filler) for size in range(len(order) + 1)]
        values[[*order, -1]] += [*np.diff(payoffs, axis=0), payoffs[0]]
    return values / len(fillers) / len(orders)


def ask(table, **settings):
    return run(table, Known(), Shapley(profile=LOW, **settings), exposures=NAMES, covariates="x")


def by_person(result, column="estimate"):
    return result.tables["shapley_rows"][column].to_numpy().reshape(len(result.table), -1)


@pytest.mark.parametrize("groups", [{}, {"pair": ["a", "b"]}])
def test_values_equal_brute_force_for_each_person_and_overall(groups):
    table, players = people(), [["a", "b"], ["c"], ["unused"]] if groups else [[n] for n in NAMES]
    result, truth = ask(table, groups=groups), brute_force(table, players, [LOW])[:-1]
    assert by_person(result) == pytest.approx(truth, abs=1e-12)
    overall = [one.draws.fixed[0, 0] for one in result.findings[0].estimates]
    assert overall == pytest.approx(np.average(truth, axis=1, weights=risk(table)), abs=1e-12)
    assert abs(result.findings[0].estimates[-1].draws.resampled).max() < 1e-12


def test_the_donor_game_converges_on_brute_force_within_its_stated_error():
    table = people(20)
    truth = brute_force(table, [[n] for n in NAMES], table.to_dict("records"))
    result = ask(table, game="donor", samples=400)
    assert result.table["variable"].tolist() == [*NAMES, ""]
    errors = (by_person(result) - truth)[[0, 1, 2, 4]] / by_person(result, "mc_error")[[0, 1, 2, 4]]
    assert 0.7 < errors.std() < 1.3 and abs(errors).max() < 4.5
    overall = np.array([one.draws.fixed[0, 0] for one in result.findings[0].estimates])
    overall -= np.average(truth, axis=1, weights=risk(table))
    assert (abs(overall) <= 4 * result.table["mc_error"] + 1e-12).all()


def test_sampled_orderings_converge_on_brute_force():
    table = people()
    result, truth = (
        ask(table, exact=False, samples=200),
        brute_force(table, [[n] for n in NAMES], [LOW]),
    )
    errors = abs(by_person(result) - truth[:-1])
    assert (errors <= 4.5 * by_person(result, "mc_error") + 1e-9).all() and errors.mean() < 0.005


@pytest.mark.parametrize("game", ["reference", "donor"])
@pytest.mark.parametrize("exact", [True, False])
def test_parts_add_up_on_every_draw(game, exact):
    table = people(300).assign(c=lambda t: t["c"].mask(t.index % 5 == 0))
    table["b"] = table["b"].mask(table.index % 7 == 0)
    asked = Shapley(profile=LOW, game=game, exact=exact, samples=2)
    fraction = {"use": "attributable_fraction", "profile": LOW}
    roles = {"exposures": NAMES, "covariates": "x", "missing": {"c": "indicator"}}
    result = run(table, quick("bart", draws=10, trees=30), asked, fraction, **roles, prevalence=0.1)
    parts, (whole,) = (found.estimates for found in result.findings)
    total = sum(part.draws.resampled for part in parts)
    assert total == pytest.approx(whole.draws.resampled, abs=1e-5)


def test_a_mixtures_average_effect_is_split_among_its_exposures():
    table, sides = (
        linear_table(noise=0.01),
        {"intervention": ex.Shift(1), "reference": ex.Observed()},
    )
    asked = Shapley(**sides), AverageEffect(**sides)
    result = run(table, "glm", *asked, exposures=["a", "b"], covariates="x")
    assert result.table["estimate"].tolist() == pytest.approx([2, -1, 1], abs=0.003)
    assert set(result.table["scale"]) == {"difference"}


def test_overlapping_groups_are_refused():
    with pytest.raises(ex.InputError, match="one group only: 'b'"):
        ask(people(), groups={"one": ["a", "b"], "two": ["b", "c"]})
