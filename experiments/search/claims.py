"""Every claim of Castellano (2015), with a verdict measured from theory."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from experiments.report.study import Verdict, by_parts
from experiments.search.design import (
    ABC,
    ABC_WALK,
    ALL_READINGS,
    BEST,
    MAIN,
    MIXED,
    NAMES,
    NO_CHOICE,
    OBC,
    OBC_WALK,
    PLUGIN,
    Model,
    abc_counterpart,
)
from experiments.search.tables import ENDS, TURNS, difference, rows_of
from matechoice import Claim, MateSearch, optimize, search, theory

WorldValues = Mapping[str, Any]

READINGS = {OBC: "diffusion", PLUGIN: "plug-in", MIXED: "mixed", OBC_WALK: "walk"}
EXACT = 1e-7  # the accuracy of a best payoff
TUNED = "Each rule at its best strategy"


def judge_speed_and_accuracy(world: WorldValues) -> Iterator[Claim]:
    """Figure 4: which unbiased rule errs less, and which is faster."""
    accurate = "When looks are accurate, the simple rule misjudges fewer males but is slower."
    noisy = "When looks are noisy, the Bayesian rule misjudges fewer males and is also faster."
    # The signs that OBC's errors and time should have, against ABC's.
    for claim, noise_sd, bound, signs in [(accurate, 1, 4, (1, -1)), (noisy, 3, 8, (-1, -1))]:
        scores = {}
        for model in ALL_READINGS:
            one = search.world(**{**world, **model._asdict(), "noise_sd": noise_sd, "bound": bound})
            time = search.mean_response(one)["inspection"][0]
            scores[model] = np.array([search.error_rate(one), time])
        true = {m: all(np.sign(scores[m] - scores[abc_counterpart(m)]) == signs) for m in READINGS}
        shown = {m: f"{error:.2%} in {time:.2f} looks" for m, (error, time) in scores.items()}
        yield _claim_by_reading(
            claim,
            f"Figure 4: noise SD {noise_sd}, bound {bound}",
            f"The simple rule misjudges {shown[ABC]}, and the Bayesian rule {shown[OBC]}.",
            true,
            f"Plug-in: {shown[PLUGIN]}. Mixed: {shown[MIXED]}. Walk: {shown[OBC_WALK]}, against "
            f"{shown[ABC_WALK]}.",
        )


def judge_payoffs(best: pd.DataFrame) -> Iterator[Claim]:
    """Figure 5: the payoffs of the two rules."""
    yield Claim(
        "A female's payoff falls as her time becomes dearer.",
        f"Figure 5. {TUNED}",
        f"The simple rule's goes {_from_to(best, ABC, 'payoff_theory')}.",
        by_parts(*(_is_monotonic(best, model, "payoff_theory", -1) for model in ALL_READINGS)),
    )
    leads = {}
    for model in READINGS:
        lead = difference(best, model, abc_counterpart(model)).set_index("cost")["payoff_theory"]
        leads[model] = lead[_rows_with_choice(best, model).index]
    ranges = {m: f"{x.min():+.4f} to {x.max():+.4f}" for m, x in leads.items()}
    yield _claim_by_reading(
        "The Bayesian rule pays more than the simple rule at every cost of time.",
        f"Figure 5. {TUNED}",
        f"Its lead ranges from {ranges[OBC]}, in units of mate quality.",
        {model: lead.min() > EXACT for model, lead in leads.items()},
        _other_readings(ranges),
    )
    ends = {m: f"{x.iloc[0]:+.4f} and {x.iloc[-1]:+.4f}" for m, x in leads.items()}
    yield _claim_by_reading(
        "The Bayesian rule keeps a lead that shrinks as time becomes dearer.",
        f"Figure 5. {TUNED}",
        f"Its lead is {ends[OBC]} at the lowest and highest costs with choice, and "
        f"{leads[OBC].min():+.4f} at its least.",
        {m: x.min() > EXACT and np.polyfit(x.index, x, 1)[0] < 0 for m, x in leads.items()},
        _other_readings(ends),
    )


def judge_landmarks(marks: pd.DataFrame) -> Iterator[Claim]:
    """The two costs that the paper reads off its figures."""
    marks = marks.set_index("rule")
    note = "Holds within 0.005 of the paper's cost, partly within 0.02. It depends on search time."
    ends = {model: marks[ENDS][NAMES[model]] for model in MAIN}
    yield Claim(
        "Choosing stops paying at a cost of time of 0.18 (simple rule) or 0.20 (Bayesian rule).",
        "Figure 5",
        f"It stops at {ends[ABC]:.3f} and {ends[OBC]:.3f}; with whole looks, at "
        f"{ends[ABC_WALK]:.3f} and {ends[OBC_WALK]:.3f}.",
        _verdict_by_distance(max(abs(ends[ABC] - 0.18), abs(ends[OBC] - 0.2))),
        note,
    )
    yield Claim(
        "Females should aim above the average male below a cost of 0.06, and beneath him above it.",
        "Figure 6, whose 0.6 is taken as a misprint",
        f"The best threshold passes the mean at {marks[TURNS].min():.3f} to "
        f"{marks[TURNS].max():.3f}, over all rules and readings.",
        _verdict_by_distance((marks[TURNS] - 0.06).abs().max()),
        note,
    )


def judge_strategies(best: pd.DataFrame) -> Iterator[Claim]:
    """Figure 6: how the best strategy follows the cost of time."""
    setting = f"Figure 6. {TUNED}, diffusion"
    trends = [("threshold", -1), ("start", 1)]
    yield Claim(
        "As time becomes dearer, females should ask less of a male and start more in his favour.",
        setting,
        f"The simple rule's best threshold goes {_from_to(best, ABC, 'threshold')}, and its start "
        f"{_from_to(best, ABC, 'start', costs=False)}. The Bayesian rule's go "
        f"{_from_to(best, OBC, 'threshold', False)} and {_from_to(best, OBC, 'start', False)}.",
        by_parts(*(_is_monotonic(best, model, *trend) for model in (ABC, OBC) for trend in trends)),
    )
    bounds = _rows_with_choice(best, OBC)["bound"]
    yield Claim(
        "As time becomes dearer, females should need less evidence to decide.",
        setting,
        f"The simple rule's best bound goes {_from_to(best, ABC, 'bound')}. The Bayesian rule's "
        f"goes {_from_to(best, OBC, 'bound', False)}, and is least, {bounds.min():.2f}, at cost "
        f"{bounds.idxmin():g}.",
        by_parts(*(_is_monotonic(best, model, "bound", -1) for model in (ABC, OBC))),
        "The Bayesian rule's threshold fixes its start, and its bound must stay above that.",
    )
    best = best.assign(gap=best["bound"] - best["start"])
    gaps = [_rows_with_choice(best, model)["gap"] for model in (ABC, OBC)]
    yield Claim(
        "When time is very dear, females should start with all the evidence they need to accept.",
        setting,
        f"The gap from start to bound goes {_from_to(best, ABC, 'gap')} for the simple rule, and "
        f"{_from_to(best, OBC, 'gap', False)} for the Bayesian rule.",
        by_parts(*(gap.iloc[-1] < gap.iloc[0] / 20 for gap in gaps)),
        "Holds if it closes by 95%. With whole looks she jumps to no choice instead.",
    )


def judge_rules(world: WorldValues, best: pd.DataFrame) -> Iterator[Claim]:
    """What the paper argues of the two rules, beyond its figures."""
    yield _bias_pays(world, best)
    yield _gain_is_neutral(world)
    yield _line_understates(world)
    yield _obc_is_optimal(best)
    yield _wald_bounds_errors(world)


def _bias_pays(world: WorldValues, best: pd.DataFrame) -> Claim:
    def payoff(cost: float, log_bound: float, threshold: float = world["mean_quality"]) -> float:
        strategy = {"bound": np.exp(log_bound), "threshold": threshold, "process": "diffusion"}
        return theory(MateSearch, **world, **strategy, cost=cost).values["payoff"]

    def tuned(cost: float, *start: float) -> float:
        return -float(minimize(lambda x: -payoff(cost, *x), start, method="Nelder-Mead").fun)

    rows = _rows_with_choice(best, ABC)
    rows = rows.iloc[np.unique(rows.index.get_indexer([0.01, 0.04, 0.1], method="nearest"))]
    unbiased = np.array([tuned(cost, 1) for cost in rows.index])
    gains = rows["payoff_theory"] - unbiased
    alone = np.array([tuned(cost, 1, row["threshold"]) for cost, row in rows.iterrows()]) - unbiased
    added = ", ".join(f"{gain:.2f} at cost {cost:g}" for cost, gain in gains.items())
    return Claim(
        "Females with the right biases do better than unbiased ones.",
        "The simple rule as a diffusion, against no bias and the best bound",
        f"Bias adds, in units of mate quality, {added}.",
        by_parts(*(gains > EXACT)),
        f"Biasing the threshold alone gives at least {np.floor(100 * (alone / gains).min()):.0f}% "
        "of that.",
    )


def _gain_is_neutral(world: WorldValues) -> Claim:
    gains = search.world(**world).gain * np.array([0.25, 1, 4])
    tuned = [optimize(MateSearch, **world, process="diffusion", gain=gain) for gain in gains]
    payoffs = [best.outcomes["payoff"] for best in tuned]
    return Claim(
        "A female who misjudges her own accuracy can do just as well.",
        "Appendix 2: the simple rule's gain at ¼, 1 and 4 times its unbiased value",
        f"The best payoffs run from {min(payoffs):.6f} to {max(payoffs):.6f}.",
        by_parts(max(payoffs) - min(payoffs) < EXACT),
        "Scaling the gain, the start and the bound together changes no decision.",
    )


def _line_understates(world: WorldValues) -> Claim:
    distances = world["quality_sd"] * np.linspace(0.001, 4, 4000)
    line, truth = (
        search.evidence_curve(search.world(**world, rule=rule), world["mean_quality"] + distances)
        for rule in ("abc", "obc")
    )
    ratio = (line["evidence"] / truth["evidence"]).to_numpy()
    over = distances[ratio > 1]
    measured = "It understates it at every distance from the mean."
    if len(over):
        measured = (
            f"It overstates it, by up to {ratio.max() - 1:.0%}, for impressions within "
            f"{over.max():.2f} of the mean."
        )
    claim = "The simple rule understates the evidence that a look carries."
    return Claim(claim, "Figure 2b", measured, by_parts(*(ratio < 1)))


def _obc_is_optimal(best: pd.DataFrame) -> Claim:
    costs = _rows_with_choice(best, BEST).index
    abc, obc, worth = (
        difference(best, BEST, model).set_index("cost")["payoff_theory"][costs]
        for model in (ABC_WALK, OBC_WALK, NO_CHOICE)
    )
    return Claim(
        "The Bayesian rule is optimal, and so sets the upper limit of performance.",
        f"Discussion; Figure 7. {TUNED}, walk",
        f"It falls short of the best policy by {obc.min():.4f} to {obc.max():.4f} in mate quality, "
        f"and the simple rule by {abc.min():.4f} to {abc.max():.4f}.",
        by_parts(*(obc < EXACT)),
        f"Choosing at all is worth up to {worth.max():.1f}.",
    )


def _wald_bounds_errors(world: WorldValues) -> Claim:
    bound, wrong = 8, {}
    for threshold in world["mean_quality"] + world["quality_sd"] * np.arange(2):
        one = search.world(**world, rule="obc", threshold=threshold, bound=bound)
        wrong[threshold] = search.mate_quality_distribution(one, threshold)["cumulative"][0]
    promised = 1 / (1 + np.exp(bound))
    shares = " and ".join(f"{share:.1%} at threshold {t:g}" for t, share in wrong.items())
    return Claim(
        "The Bayesian rule's bounds fix its error rates, as in Wald's sequential test.",
        f"Eq. 6: whole looks, bound {bound}",
        f"Wald's test allows {promised:.2%} of mates below the threshold. The rule gives {shares}.",
        by_parts(*(share <= promised for share in wrong.values())),
        "Looks at one male share his quality, so their summed evidence is not a posterior.",
    )


def _verdict_by_distance(miss: float) -> Verdict:
    return by_parts(miss <= 0.005, miss <= 0.02)


def _claim_by_reading(
    claim: str, setting: str, measured: str, true: Mapping[Model, bool], others: str
) -> Claim:
    """A comparison of OBC with ABC. The inconsistent reading cannot save it on its own."""
    where = [READINGS[model] for model in true if true[model]]
    verdict = "fails" if where == [READINGS[MIXED]] else by_parts(*true.values())
    which = "all" if all(true.values()) else ", ".join(where) or "none"
    return Claim(claim, setting, measured, verdict, f"Readings that agree: {which}. {others}")


def _other_readings(shown: Mapping[Model, str]) -> str:
    return " ".join(f"{READINGS[m].capitalize()}: {text}." for m, text in shown.items() if m != OBC)


def _rows_with_choice(best: pd.DataFrame, model: Model) -> pd.DataFrame:
    return rows_of(best, model).query("chooses").set_index("cost")


def _is_monotonic(best: pd.DataFrame, model: Model, column: str, sign: int) -> bool:
    return bool((sign * np.diff(_rows_with_choice(best, model)[column]) > 0).all())


def _from_to(best: pd.DataFrame, model: Model, column: str, costs: bool = True) -> str:
    ends = _rows_with_choice(best, model)[column].iloc[[0, -1]]
    first, last = (f"{v:.2f} at cost {k:g}" if costs else f"{v:.2f}" for k, v in ends.items())
    return f"from {first} to {last}"
