"""One scale, the two hierarchies and feature weighting, each fitted to the same counts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from abm.chorus.model import TWO_FEATURE_RULES
from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.preferences.counts import Counts
from analysis.preferences.probability import log_one_caller, log_two_callers

RULES = ("strongest", *TWO_FEATURE_RULES)
# How two-choice tests may differ under any rule: the value at which they do not, and the limits.
ALLOWANCES = {"shift": (0, -6, 6), "gain": (1, 0.1, 10), "shared_noise": (0, 0, 0.99)}
_FEATURE, _WEIGHT = (0.1, -8, 8), (1, 0, 10)
MOST_STIMULI = 50


@dataclass(frozen=True)
class RuleFit:
    """A rule at its maximum likelihood, in SDs of the noise above the threshold.

    `species` and `attraction` are each stimulus's features, and `extras` the other estimates.
    `chances` has a row for each test: of a, of b, and of no response.
    """

    rule: str
    species: dict[str, float]
    attraction: dict[str, float]
    extras: dict[str, float]
    chances: Floats
    deviance: float
    df: int

    @property
    def p_value(self) -> float:
        """The deviance against χ²; NaN if the rule has a parameter for every count."""
        return float(chdtrc(self.df, self.deviance)) if self.df > 0 else np.nan


def fit_rule(
    counts: pd.DataFrame,
    rule: str,
    *,
    featured: Mapping[str, str],
    foreign: Collection[str] = (),
    allow: Collection[str] = (),
) -> RuleFit:
    """Fit a rule of two features to one-choice and two-choice tests, by maximum likelihood.

    Parameters
    ----------
    counts
        A table with the columns stimulus_a, stimulus_b, chose_a, chose_b and no_response.
    rule
        "strongest", "species-first", "species-gated" or "feature-weighting".
    featured
        Each stimulus that has the attraction feature, and the same stimulus without it. The
        feature gets a value of its own in each.
    foreign
        For "species-gated", the stimuli without the feature that fail to signal the species.
    allow
        Any of "shift", "gain" and "shared_noise", by which two-choice tests may then differ from
        one-choice tests, as in `joint_fit`.

    Examples
    --------
    >>> tests = ["whine", "chuck", ("whine", "chuck")]
    >>> counts = chorus.simulate_experiment({"whine": -1, "chuck": 1}, tests, rng=1)
    >>> chorus.fit_rule(counts, "species-first", featured={"chuck": "whine"}).p_value < 0.001
    True
    """
    from scipy.optimize import minimize

    tests = Counts.from_table(counts)
    _check(tests, rule, featured, foreign, allow)
    bases = [name for name in tests.stimuli if name not in featured]
    valued = [name for name in featured if featured[name] not in foreign]
    extras = {name: ALLOWANCES[name] for name in ALLOWANCES if name in allow}
    extras |= {"attraction_weight": _WEIGHT} if rule == "feature-weighting" else {}
    start, low, high = np.array([_FEATURE] * (len(bases) + len(valued)) + [*extras.values()]).T
    base_of = np.array([[featured.get(name, name) == b for name in tests.stimuli] for b in bases])
    value_of = np.equal.outer(np.array(valued, str), tests.stimuli)
    cells = np.column_stack([tests.chosen[:, :2], np.nan_to_num(tests.no_response)])

    def parts(theta: Floats) -> tuple[Floats, Floats, dict[str, Floats]]:
        species, attraction, rest = np.split(theta, [len(bases), len(bases) + len(valued)], axis=1)
        named = {name: rest[:, [n]] for n, name in enumerate(extras)}
        return species @ base_of, attraction @ value_of, named

    def deviance_and_slope(theta: Floats, step: float = 1e-6) -> tuple[float, Floats]:
        """By central differences in one array, which is ten times as quick as SciPy's own."""
        moves = step * np.eye(len(theta))
        up, down = np.minimum(theta + moves, high), np.maximum(theta - moves, low)
        chances = _chances(tests, rule, *parts(np.vstack([theta, up, down])))
        expected = chances.clip(min=1e-300) * cells.sum(axis=1, keepdims=True)
        deviance = 2 * (xlogy(cells, cells) - xlogy(cells, expected)).sum(axis=(1, 2))
        return deviance[0], np.subtract(*np.split(deviance[1:], 2)) / (up - down).diagonal()

    best = minimize(deviance_and_slope, start, jac=True, bounds=np.column_stack([low, high]))
    species, attraction, rest = parts(best.x[None])
    free_counts = (tests.sizes - 1 + tests.recorded)[tests.trials > 0].sum()
    return RuleFit(
        rule,
        dict(zip(tests.stimuli, species[0].tolist(), strict=True)),
        dict(zip(tests.stimuli, attraction[0].tolist(), strict=True)),
        {name: value.item() for name, value in rest.items()},
        _chances(tests, rule, species, attraction, rest)[0],
        max(float(best.fun), 0.0),
        int(free_counts - len(start)),
    )


def _check(
    tests: Counts,
    rule: str,
    featured: Mapping[str, str],
    foreign: Collection[str],
    allow: Collection[str],
) -> None:
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    for name in set(allow) - set(ALLOWANCES):
        raise unknown("allowance", name, ALLOWANCES)
    if not isinstance(featured, Mapping) or not featured or set(featured) & {*featured.values()}:
        raise InputError("featured must map each stimulus with the feature to that without it")
    for name in {*featured, *featured.values()} - set(tests.stimuli):
        raise unknown("stimulus", name, tests.stimuli)
    for name in set(foreign) - set(featured.values()):
        raise unknown("stimulus to which the feature was added", name, featured.values())
    if bool(foreign) != (rule == "species-gated"):
        raise InputError("foreign stimuli are needed by rule species-gated, and used by no other")
    if set(tests.sizes.tolist()) != {1, 2} or len(tests.stimuli) > MOST_STIMULI:
        raise InputError(
            f"fitting a rule needs one-choice and two-choice tests, and no others, "
            f"of at most {MOST_STIMULI} stimuli"
        )


def _chances(
    tests: Counts, rule: str, species: Floats, attraction: Floats, extras: Mapping[str, Floats]
) -> Floats:
    """Sets of parameters by tests by outcomes. Unrecorded non-responses are conditioned away."""
    shift, gain, rho = (extras.get(name, ALLOWANCES[name][0]) for name in ALLOWANCES)
    a, b = tests.offered[:, :2].T
    alone = species + attraction * (rule != "species-first")
    weight = extras.get("attraction_weight", 1.0)
    together = gain * (alone + (weight - 1) * attraction - shift)
    z_a, z_b = together[:, a], together[:, b]
    pair = np.exp(log_two_callers(z_a, z_b, rho))
    if rule == "species-first":
        # The more attractive wins if he is recognised and his rival, so handicapped, evokes less.
        edge = gain * (attraction[:, a] - attraction[:, b])
        handicapped = np.exp(log_two_callers(z_a + edge.clip(max=0), z_b - edge.clip(min=0), rho))
        first, second = handicapped[..., 0], handicapped[..., 1]
        responds = pair[..., 0] + pair[..., 1]
        pair[..., 0] = np.where(edge >= 0, first, responds - second)
        pair[..., 1] = np.where(edge >= 0, responds - first, second)
    lone = np.insert(np.exp(log_one_caller(alone[:, a])), 1, 0, axis=-1)
    chances = np.where(tests.sizes[:, None] == 1, lone, pair).clip(min=0)
    chances[..., 2] *= tests.recorded
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True).clip(min=1e-300))
