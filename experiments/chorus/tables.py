"""The printed counts tested and fitted, and the simulated studies summed up."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from abm.chorus.parameters import DeferringWorld
from analysis.chorus.rivals import RuleFit
from experiments.chorus import printed
from experiments.chorus.printed import COUNTS, FEMALES
from experiments.chorus.wording import RULE_NAMES
from matechoice import chorus, power, theory

COMPARED_MODELS = ("plain", "shift", "gain", "shift+gain", "shared")
# What each rival is allowed in two-choice tests, so that none is refuted for a misfit of all.
FORMS = {
    "plain": (),
    "shift": ("shift",),
    "shift+shared": ("shift", "shared_noise"),
    "all": ("shift", "gain", "shared_noise"),
}
Fits = dict[str, chorus.JointFit]
RuleFits = dict[tuple[str, str], RuleFit]


def printed_tests() -> pd.DataFrame:
    """Each exact test done again. P is held as a logarithm, since one is below 1e-308."""
    rows = []
    for name, (splits, as_printed) in printed.SIGNIFICANCE_TESTS.items():
        if len(splits) == 2:
            test, log_p = "Fisher", math.log10(stats.fisher_exact(splits, "greater").pvalue)
        else:
            wins, n = splits[0][0], sum(splits[0])
            ways = sum(math.comb(n, k) for k in range(wins, n + 1))
            test, log_p = "sign", math.log10(ways) - n * math.log10(2)
        counts = " against ".join(f"{yes}:{no}" for yes, no in splits)
        rows.append((name, test, counts, as_printed, log_p))
    return pd.DataFrame(rows, columns=["comparison", "test", "counts", "printed", "log10_p"])


def fits() -> Fits:
    """One scale fitted to all twelve tests, under each account of how the two tasks differ."""
    return {model: chorus.joint_fit(COUNTS, model) for model in COMPARED_MODELS}


def compare_fits(fits: Fits, draws: int, seed: int) -> pd.DataFrame:
    """The models side by side. χ² rejects too often here, so its tests are also bootstrapped."""
    table = chorus.compare_models(COUNTS, draws=draws, seed=seed).set_index("model")
    goodness = chorus.bootstrap(fits["plain"], draws=draws, seed=seed)
    table.loc["plain", "bootstrap_p"] = goodness.p_value
    for model in ("shift", "shared"):
        extra = fits[model].intervals().iloc[-1]
        table.loc[model, ["low", "high"]] = extra["low"], extra["high"]
    return table


def fitted_counts(fits: Fits) -> pd.DataFrame:
    """The counts, with what three of the models expect."""
    expected = [
        fits[name].expected().add_suffix(f"_{name}") for name in ("plain", "shift", "shared")
    ]
    return pd.concat([COUNTS, *expected], axis=1)


def chuck_bonus(fits: Fits) -> pd.DataFrame:
    """How much more a chuck is worth in two-choice tests than alone, under three of the models."""
    rows = {}
    for model in ("plain", "shift+gain", "shared"):
        rich = chorus.joint_fit(COUNTS, model, bonus=printed.WITH_CHUCK)
        p_value = chorus.likelihood_ratio(fits[model], rich).p_value
        rows[model] = {**rich.intervals().loc["bonus"], "p_value": p_value}
    return pd.DataFrame.from_dict(rows, orient="index")


def printed_pairs() -> pd.DataFrame:
    """The four pairs with both kinds of test, taking 20 females where the paper gives no n."""
    rest = FEMALES - COUNTS["chose_a"] - COUNTS["chose_b"]
    counts = COUNTS.assign(no_response=rest, n_assumed=COUNTS["no_response"].isna())
    pairs = chorus.task_differences(counts)
    return pairs.join(chorus.single_tests(counts)[["low", "high"]])


def summarise(repeats: pd.DataFrame) -> pd.DataFrame:
    """For each female and estimator: medians, 95% ranges, and how often the paper is matched."""
    steep = repeats["slope"] >= printed.SLOPE
    shares = {
        "as_steep": steep,
        "as_steep_and_tight": steep & (repeats["r_squared"] >= printed.R_SQUARED),
        "as_many_excess": repeats["excess_no_response"] >= printed.EXCESS,
        **{f"{test}_rejects": repeats[f"{test}_p"] < 0.05 for test in ("slope", "excess")},
        "feature_rejects": np.where(
            repeats["feature_p"].isna(), np.nan, repeats["feature_p"] < 0.05
        ),
    }
    # Only latencies that fall as the calls differ count towards the paper's R².
    falling = repeats["latency_r_squared"].where(repeats["latency_slope"] < 0, 0)
    repeats = repeats.assign(latency_r_squared=falling.where(repeats["latency_r_squared"].notna()))
    groups = repeats.assign(**shares).groupby(["female", "estimator"], sort=False)
    ranged = groups[["slope", "r_squared", "excess_no_response", "latency_r_squared"]]
    columns = [
        ranged.median(),
        ranged.quantile(0.025).add_suffix("_low"),
        ranged.quantile(0.975).add_suffix("_high"),
        groups[list(shares)].mean(),
    ]
    return pd.concat(columns, axis=1).reset_index()


def rule_fits() -> RuleFits:
    """Each rule of two features fitted to all twelve tests, with each set of allowances."""
    return {
        (rule, form): chorus.fit_rule(
            COUNTS,
            rule,
            featured=printed.WITHOUT_CHUCK,
            foreign=[printed.FOREIGN] if rule == "species-gated" else [],
            allow=allowed,
        )
        for rule in RULE_NAMES
        for form, allowed in FORMS.items()
    }


def compare_rules(fits: RuleFits) -> pd.DataFrame:
    """The rules side by side, with the likelihood-ratio P of a weight against one scale."""
    rows = {}
    for (rule, form), fit in fits.items():
        rows[rule, form] = {"deviance": fit.deviance, "df": fit.df, "p_value": fit.p_value}
        rows[rule, form] |= fit.extras
        if rule == "feature-weighting":
            ratio_p = stats.chi2.sf(fits["strongest", form].deviance - fit.deviance, 1)
            rows[rule, form] |= {"ratio_p": ratio_p}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["rule", "form"])


def undetected_chuck() -> pd.DataFrame:
    """The power of one-choice tests to see the chuck, by the share who recognise the whine."""
    (wins, losses), rows = printed.CHUCK_AGAINST_WHINE, []

    def misfit(chuck: float, whine: float) -> float:
        return float(chorus.log_traditional(whine + chuck, whine)[0]) - math.log(
            wins / (wins + losses)
        )

    for recognised in np.arange(50, 100) / 100:
        whine = stats.norm.ppf(recognised)
        chuck = optimize.brentq(misfit, 0, 5, args=(whine,))
        found = power("one-choice", preferences=(whine + chuck, whine), one_sided=True)
        rows.append((recognised, chuck, found))
    return pd.DataFrame(rows, columns=["recognised", "chuck", "power"])


def matched_preferences(behaviour: dict[str, Any]) -> dict[str, float]:
    """The preferences at which these females respond to each lone call as often as was assumed."""

    def misfit(preference: float, assumed: float) -> float:
        responds = theory("chorus", preferences=preference, **behaviour).values["chose_1"]
        return float(responds - stats.norm.cdf(assumed))

    return {
        name: optimize.brentq(misfit, -5, 5, args=(assumed,), xtol=1e-4)
        for name, assumed in printed.ASSUMED.items()
    }


def deferral_policy(world: DeferringWorld) -> pd.DataFrame:
    """After each look, her beliefs about the leader between which she goes on, by the runner-up."""
    parts = []
    for look, (reach, (below, above)) in enumerate(
        zip(world.band_reaches, world.bands, strict=True), 1
    ):
        rival = reach * np.linspace(-1, 1, len(below))
        edges = {"runner_up": rival, "low": rival.clip(0) - below, "high": rival.clip(0) + above}
        parts.append((pd.DataFrame(edges) / (world.prior_looks + look)).assign(look=look))
    return pd.concat(parts)
