"""The claims of Castellano (2015) in its Results, each judged on a table of measurements.

Those of its other sections are in `arguments`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from experiments.report.study import Claim, Verdict, by_parts, count
from experiments.search import arguments, measures
from experiments.search.design import ABC, EXACT, FIGURE_4, MIXED, NAMES, READINGS, Model
from experiments.search.judging import each_reading, is_monotonic, under_each_reading
from experiments.search.measures import World
from experiments.search.tables import ENDS, TURNS, difference, rows_of, rows_with_choice

TUNED = "Each rule at its best strategy for each cost of time, as a diffusion"
STEPS = "from each cost tried to the next, while choosing pays"
ABC_ENDS, ABC_TURNS = (ABC, ENDS, 0.18), (ABC, TURNS, 0.06)
NEAR = 0.01
WITHIN = f"within {NEAR} of the paper's, whose three costs are all multiples of {2 * NEAR}"


def judge_speed_and_accuracy(world: World) -> Iterator[Claim]:
    """Figure 4: which unbiased rule errs less, and which is faster."""
    table = measures.accuracy(world)
    for judge in with_accurate_looks, wider_bounds_make_up, with_noisy_looks:
        yield judge(table)
    yield arguments.bounds_trade_speed(table)


def judge_payoffs(best: pd.DataFrame) -> Iterator[Claim]:
    """Figure 5: the payoffs of the two rules."""
    yield payoff_falls(best)
    yield obc_pays_more(best)


def judge_landmarks(marks: pd.DataFrame) -> Iterator[Claim]:
    """The costs that the paper reads off its figures, which rest on the time to find a male."""
    yield choice_ends(marks)
    yield bias_turns(marks)


def judge_strategies(best: pd.DataFrame) -> Iterator[Claim]:
    """Figure 6: how the best strategy follows the cost of time."""
    for judge in obc_trends, abc_trends, traits_go_together, start_meets_bound:
        yield judge(best)


def judge_rules(world: World, best: pd.DataFrame) -> Iterator[Claim]:
    """The biases of Figure 6, and what the paper argues of the two rules beyond its figures."""
    biases = best.assign(bias=best["threshold"] - world["mean_quality"])
    for judge in bias_changes_sign, start_opposes_bias, biases_follow_obc:
        yield judge(biases)
    yield cheap_time_means_caution(measures.error_kinds(world, best))
    yield arguments.bias_pays(measures.bias_gains(world), best)
    yield arguments.gain_is_neutral(measures.payoffs_by_gain(world))
    lines = measures.line_and_curve(world)
    yield arguments.line_is_close(lines)
    yield arguments.line_understates(lines)
    yield arguments.slope_follows_accuracy(measures.slopes(world))
    yield arguments.obc_is_fastest(measures.equal_errors(world))
    yield arguments.obc_is_the_limit(best)
    yield arguments.bounds_fix_errors(measures.wald_errors(world))


def with_accurate_looks(accuracy: pd.DataFrame) -> Claim:
    claim = (
        "When looks are accurate, the simple rule tells males apart a little better, but takes "
        "much longer."
    )
    return _ranking(claim, accuracy, FIGURE_4[0], "4a, b", (1, -1), "fewer males but take longer")


def with_noisy_looks(accuracy: pd.DataFrame) -> Claim:
    claim = "When looks are noisy, the Bayesian rule both tells males apart better and is faster."
    judged = _ranking(claim, accuracy, FIGURE_4[1], "4c, d", (-1, -1), "more males and take longer")
    mixed, abc = (_scores(accuracy, model, FIGURE_4[1])[1] for model in (MIXED, ABC))
    note = f"Under the mixed reading the two mean times differ by {abs(mixed / abc - 1):.2%}."
    return replace(judged, note=note)


def _ranking(
    claim: str, accuracy: pd.DataFrame, setting: tuple[int, int], panels: str,
    signs: tuple[int, int], mark: str,
) -> Claim:  # fmt: skip
    """`signs` are those that OBC's error and time should have, against ABC's."""

    def verdict(model: Model) -> Verdict:
        gaps = _scores(accuracy, model, setting) - _scores(accuracy, ABC, setting)
        return by_parts(*(gaps * signs > EXACT))

    def shown(model: Model) -> str:
        error, time = _scores(accuracy, model, setting)
        return f"{error:.2%} in {time:.2f} looks"

    return Claim(
        claim,
        f"Unbiased diffusions, noise SD {setting[0]}, bound {setting[1]}",
        f"The simple rule misjudges {shown(ABC)}. The Bayesian rule: {each_reading(shown)}.",
        place=f"Results; Figure {panels}",
        pass_mark=f"Over all males, the simple rule must misjudge {mark}.",
        figure="figure-4",
        **under_each_reading(verdict),
    )


def _scores(accuracy: pd.DataFrame, model: Model, setting: tuple[int, int]) -> np.ndarray:
    rows = rows_of(accuracy, model).set_index(["noise_sd", "bound"])
    return np.asarray(rows[["error", "time"]].T[setting])


def wider_bounds_make_up(accuracy: pd.DataFrame) -> Claim:
    def errors(model: Model) -> list[float]:
        (quiet, narrow), (noisy, wide) = FIGURE_4
        settings = (quiet, narrow), (noisy, narrow), (noisy, wide)
        return [_scores(accuracy, model, setting)[0] for setting in settings]

    def makes_up(model: Model) -> bool:
        accurate, noisy, widened = errors(model)
        return abs(widened - accurate) < (noisy - accurate) / 2

    def shown(model: Model) -> str:
        return "{:.1%}, {:.1%} and {:.1%}".format(*errors(model))

    return Claim(
        "A bound of 8 with noisy looks tells males apart about as well as 4 with accurate ones.",
        "Unbiased diffusions: noise SD 1 with bound 4, then noise SD 3 with bounds 4 and 8",
        f"The simple rule misjudges {shown(ABC)} of males. The Bayesian rule: "
        f"{each_reading(shown)}.",
        place="Results; Figure 4a, c",
        pass_mark="The paper says “similar”; we ask that the wider bound remove most of the errors "
        "that the noise adds, under both rules.",
        figure="figure-4",
        **under_each_reading(lambda obc: by_parts(makes_up(ABC), makes_up(obc))),
    )


def payoff_falls(best: pd.DataFrame) -> Claim:
    def verdict(obc: Model) -> Verdict:
        payoffs = (rows_with_choice(best, model)["payoff_theory"] for model in (ABC, obc))
        return by_parts(*(is_monotonic(payoff, -1) for payoff in payoffs))

    return Claim(
        "Under both rules, a female's payoff falls as her time becomes dearer.",
        TUNED,
        f"The simple rule's goes {_from_to(best, ABC, 'payoff_theory')}. The Bayesian rule's: "
        f"{each_reading(lambda obc: _from_to(best, obc, 'payoff_theory', costs=False))}.",
        place="Results; Figure 5",
        pass_mark=f"It must fall {STEPS}.",
        figure="figure-5",
        **under_each_reading(verdict),
    )


def obc_pays_more(best: pd.DataFrame) -> Claim:
    def lead(obc: Model) -> pd.Series:
        leads = difference(best, obc, ABC).set_index("cost")["payoff_theory"]
        return leads[rows_with_choice(best, obc).index]

    def verdict(obc: Model) -> Verdict:
        gaps = lead(obc)
        leads = gaps.min() > EXACT
        return by_parts(leads, leads and np.polyfit(gaps.index, gaps, 1)[0] < 0)

    def shown(obc: Model) -> str:
        gaps = lead(obc)
        return f"{gaps.iloc[0]:+.4f} and {gaps.iloc[-1]:+.4f}, and {gaps.min():+.4f} at its least"

    return Claim(
        "The Bayesian rule pays more than the simple rule at every cost of time, though its lead "
        "shrinks a little as the cost rises.",
        TUNED,
        f"Its lead, in mate quality, at the lowest and highest costs: {each_reading(shown)}.",
        note="So small a lead can change sign with the time to find a male, which is our choice.",
        place="Results; Figure 5",
        pass_mark="A lead at every cost at which choosing pays, with a falling trend.",
        figure="figure-5",
        **under_each_reading(verdict),
    )


def choice_ends(marks: pd.DataFrame) -> Claim:
    def both(obc: Model) -> str:
        return _holds_at(marks, [ABC_ENDS, (obc, ENDS, 0.2)])

    return Claim(
        "Choosing stops paying beyond a cost of time of 0.18 (simple rule) or 0.2 (Bayesian rule).",
        f"{TUNED}, at search times {_tried(marks)}",
        "The paper does not give the time to find a male. The claim would hold at: "
        f"{each_reading(both)}.",
        "untestable",
        f"Choice ends for the simple rule at a cost of {_by_search_time(marks, ABC, ENDS)}. The "
        f"Bayesian rule's cost is within {_widest_gap(marks):.3f} of that.",
        place="Results; Figure 5",
        pass_mark=f"Each cost must lie {WITHIN}.",
        figure="figure-5",
    )


def bias_turns(marks: pd.DataFrame) -> Claim:
    return Claim(
        "The simple rule's best bias changes sign at a cost of time of 0.06.",
        f"{TUNED}, at search times {_tried(marks)}",
        "The paper does not give the time to find a male. The claim would hold at "
        f"{_holds_at(marks, [ABC_TURNS])}.",
        "untestable",
        f"The sign changes at a cost of {_by_search_time(marks, ABC, TURNS)}. This and the end of "
        f"choice at 0.18 hold together at {_holds_at(marks, [ABC_TURNS, ABC_ENDS])}.",
        place="Caption of Figure 6, whose 0.6 we read as 0.06",
        pass_mark=f"The cost must lie {WITHIN}.",
        figure="figure-6",
    )


def _landmark(marks: pd.DataFrame, model: Model, column: str) -> pd.Series:
    return marks[marks["rule"] == NAMES[model]].set_index("search_time")[column].sort_index()


def _holds_at(marks: pd.DataFrame, wanted: list[tuple[Model, str, float]]) -> str:
    """The search times at which each landmark lies near the paper's, between those tried."""
    times = np.linspace(marks["search_time"].min(), marks["search_time"].max(), 1000)
    is_met = np.ones(len(times), dtype=bool)
    for model, column, published in wanted:
        costs = _landmark(marks, model, column)
        cost = 1 / np.interp(times, costs.index, 1 / costs)  # which is nearly straight
        is_met &= np.abs(cost - published) <= NEAR
    if not is_met.any():
        return "none of the search times tried"
    return f"{times[is_met].min():.1f} to {times[is_met].max():.1f} looks"


def _tried(marks: pd.DataFrame) -> str:
    return ", ".join(f"{time:g}" for time in np.unique(marks["search_time"]))


def _by_search_time(marks: pd.DataFrame, model: Model, column: str) -> str:
    costs = _landmark(marks, model, column)
    return ", ".join(f"{cost:.3f} at {time:g} looks" for time, cost in costs.items())


def _widest_gap(marks: pd.DataFrame) -> float:
    gaps = (_landmark(marks, obc, ENDS) - _landmark(marks, ABC, ENDS) for obc in READINGS)
    return float(max(gap.abs().max() for gap in gaps))


def _trends(best: pd.DataFrame, model: Model) -> Verdict:
    rows, signs = rows_with_choice(best, model), {"threshold": -1, "bound": -1, "start": 1}
    return by_parts(*(is_monotonic(rows[name], sign) for name, sign in signs.items()))


def obc_trends(best: pd.DataFrame) -> Claim:
    def shown(obc: Model) -> str:
        bounds = rows_with_choice(best, obc)["bound"]
        least = f"least, {bounds.min():.2f}, at cost {bounds.idxmin():g}"
        return f"{_strategy(best, obc)} ({least})"

    return Claim(
        "As time becomes dearer, the Bayesian rule's best threshold and bound fall, and its start "
        "rises.",
        TUNED,
        f"From the lowest cost to the highest: {each_reading(shown)}.",
        note="Its threshold fixes its start, and she looks only if the bound lies above that. So "
        "where the start is high, the bound has to rise with it.",
        place="Results; Figure 6; Discussion",
        pass_mark=f"Each must move that way {STEPS}.",
        figure="figure-6",
        **under_each_reading(lambda obc: _trends(best, obc)),
    )


def abc_trends(best: pd.DataFrame) -> Claim:
    return Claim(
        "The simple rule's best threshold, bound and start follow the same trends.",
        TUNED,
        f"From the lowest cost to the highest: {_strategy(best, ABC)}.",
        _trends(best, ABC),
        place="Results; Figure 6; Discussion",
        pass_mark=f"Threshold and bound must fall, and the start rise, {STEPS}.",
        figure="figure-6",
    )


def traits_go_together(best: pd.DataFrame) -> Claim:
    rows = rows_with_choice(best, ABC)
    bound, start = (rows["threshold"].corr(rows[name]) for name in ("bound", "start"))
    return Claim(
        "The simple rule's best threshold is correlated positively with its bound, and negatively "
        "with its start.",
        TUNED,
        f"Over the costs, the correlations are {bound:+.2f} and {start:+.2f}.",
        by_parts(bound > 0, start < 0),
        place="Results; Figure 6",
        pass_mark="Correlations of those signs.",
        figure="figure-6",
    )


def start_meets_bound(best: pd.DataFrame) -> Claim:
    best = best.assign(gap=best["bound"] - best["start"])
    gaps = rows_with_choice(best, ABC)["gap"]
    return Claim(
        "When time is very dear, the simple rule's best start reaches its bound, so that she takes "
        "the first male.",
        TUNED,
        f"The gap from start to bound goes {_from_to(best, ABC, 'gap')}.",
        by_parts(gaps.iloc[-1] < gaps.iloc[0] / 20),
        place="Results; Figure 6b, c",
        pass_mark="The gap must have closed by 95% at the last cost at which choosing pays.",
        figure="figure-6",
    )


def bias_changes_sign(biases: pd.DataFrame) -> Claim:
    bias = rows_with_choice(biases, ABC)["bias"]
    return Claim(
        "Females should overestimate the average male when time is cheap, and underestimate him "
        "when it is dear.",
        TUNED,
        f"The simple rule's best bias goes {_from_to(biases, ABC, 'bias')}.",
        by_parts(bias.iloc[0] > 0, bias.iloc[-1] < 0),
        place="Results; Figure 6a",
        pass_mark="A positive bias at the lowest cost, and a negative one at the highest.",
        figure="figure-6",
    )


def start_opposes_bias(biases: pd.DataFrame) -> Claim:
    rows = rows_with_choice(biases, ABC)
    opposed = rows["bias"] * rows["start"] < 0
    return Claim(
        "The best start is against a male when she overestimates males, and in his favour when she "
        "underestimates them.",
        TUNED,
        f"The two biases have opposite signs at {count(opposed)} costs.",
        by_parts(*opposed),
        place="Caption of Figure 6",
        pass_mark="Opposite signs at every cost at which choosing pays.",
        figure="figure-6",
    )


def biases_follow_obc(biases: pd.DataFrame) -> Claim:
    def agrees(obc: Model) -> pd.Series:
        costs = rows_with_choice(biases, obc).query("bias > 0").index
        abc = rows_of(biases, ABC).set_index("cost").loc[costs]
        return (abc["bias"] > 0) & (abc["start"] < 0)

    return Claim(
        "Whenever the Bayesian rule's best threshold is above the mean, the simple rule "
        "overestimates males and starts against them.",
        TUNED,
        f"It does at {each_reading(lambda obc: f'{count(agrees(obc))} costs')}.",
        place="Caption of Figure 6",
        pass_mark="Both biases at every such cost.",
        figure="figure-6",
        **under_each_reading(lambda obc: by_parts(*agrees(obc))),
    )


def cheap_time_means_caution(errors: pd.DataFrame) -> Claim:
    row = errors.iloc[0]
    taken = f"{row['false_positive']:.2%}" if row["false_positive"] >= 1e-4 else "under 0.01%"
    return Claim(
        "When time is cheap she starts nearer the lower bound, and leaves a good male much more "
        "often than she takes a poor one.",
        f"The simple rule at its best strategy for a cost of {errors.index[0]:g}, as a diffusion",
        f"She starts at {row['start']:.2f}, leaves {row['false_negative']:.1%} of males above the "
        f"mean, and takes {taken} of those below it.",
        by_parts(row["start"] < 0, row["false_negative"] > 2 * row["false_positive"]),
        place="Results; Discussion",
        pass_mark="A start below 0, and the first error at least twice as common as the second.",
        figure="figure-6",
    )


def _strategy(best: pd.DataFrame, model: Model) -> str:
    names = "threshold", "start", "bound"
    return ", ".join(f"{name} {_from_to(best, model, name, costs=False)}" for name in names)


def _from_to(best: pd.DataFrame, model: Model, column: str, costs: bool = True) -> str:
    ends = rows_with_choice(best, model)[column].iloc[[0, -1]]
    first, last = (f"{v:.2f} at cost {k:g}" if costs else f"{v:.2f}" for k, v in ends.items())
    return f"from {first} to {last}"
