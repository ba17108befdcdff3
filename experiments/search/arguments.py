"""The claims of Castellano (2015) outside its Results, each judged on a table of measurements."""

import numpy as np
import pandas as pd

from experiments.report.study import Claim, Verdict, by_parts
from experiments.search.design import (
    ABC,
    ABC_WALK,
    BEST,
    EXACT,
    FIGURE_4,
    NO_CHOICE,
    OBC_WALK,
    Model,
)
from experiments.search.judging import each_reading, is_monotonic, under_each_reading
from experiments.search.tables import difference, rows_of, rows_with_choice

NOISY = FIGURE_4[1][0]
EQ_5 = "The Bayesian rule of eq. 5, in whole looks at one male"
BY_DESIGN = (
    "That calls move what she expects is the paper's premise, and is built in. What is tested is "
    "its effect on her choice."
)
FASTEST_ACCURACY = 1e-3  # relative, of the fastest test's mean looks


def bounds_trade_speed(accuracy: pd.DataFrame) -> Claim:
    rows = rows_of(accuracy, OBC_WALK).query(f"noise_sd == {NOISY}").sort_values("bound")
    shown = (f"{r.error:.1%} in {r.time:.1f} looks at bound {r.bound:g}" for r in rows.itertuples())
    return Claim(
        "Wider bounds make errors rarer and decisions slower.",
        f"{EQ_5}, noise SD {NOISY}",
        f"It misjudges {', '.join(shown)}.",
        by_parts(is_monotonic(rows["error"], -1), is_monotonic(rows["time"], 1)),
        place="The model, step 1, after eq. 6",
        pass_mark="Fewer errors and more looks at each wider bound.",
    )


def line_is_close(lines: pd.DataFrame) -> Claim:
    def share_explained(rows: pd.DataFrame) -> float:
        missed = rows["share"] @ (rows["line"] - rows["curve"]) ** 2
        return float(1 - missed / (rows["share"] @ rows["curve"] ** 2))

    shares = {noise_sd: share_explained(rows) for noise_sd, rows in lines.groupby("noise_sd")}
    explained = shares.pop(NOISY)
    return Claim(
        "When looks are about as variable as males, a straight line is a good approximation to the "
        "evidence in a look.",
        f"Eq. 7, noise SD {NOISY}, over the impressions that males give",
        f"The line accounts for {explained:.1%} of the variance of the log-likelihood ratio.",
        by_parts(explained >= 0.95),
        " ".join(
            f"At noise SD {noise_sd} it is {share:.0%}." for noise_sd, share in shares.items()
        ),
        place="Abstract; the model, step 2; Appendix 1",
        pass_mark="The paper says “good”; we ask for 95% of the variance.",
        figure="figure-2",
    )


def line_understates(lines: pd.DataFrame) -> Claim:
    def shown(noise_sd: object, rows: pd.DataFrame) -> str:
        ratio = rows["line"] / rows["curve"]
        under = f"At noise SD {noise_sd} it understates the evidence by up to "
        under += f"{max(1 - ratio.min(), 0):.0%}"
        if ratio.max() < 1:
            return f"{under}, and nowhere overstates it."
        return (
            f"{under}, but overstates it by up to {ratio.max() - 1:.0%} within "
            f"{rows['distance'][ratio >= 1].max():.2f} of the mean."
        )

    return Claim(
        "The line gives log-odds that are too low above the average male, and too high below him.",
        "The two levels of noise in Figure 4, and impressions up to 4 SDs of quality from the mean",
        " ".join(shown(*group) for group in lines.groupby("noise_sd")),
        by_parts(*(lines["line"] < lines["curve"])),
        "The sentence is general, so it is tested at both levels. The paper does not say at which "
        "it draws Figure 2b.",
        place="The model, step 2, after eq. 8; Figure 2b",
        pass_mark="The line must lie nearer zero than the curve at every impression.",
        figure="figure-2",
    )


def slope_follows_accuracy(slopes: pd.DataFrame) -> Claim:
    steepest, flattest = slopes["slope"].iloc[[0, -1]]
    return Claim(
        "The line's slope rises with the accuracy of a look, from 0 to a limit of 4.391 for each "
        "SD of male quality.",
        f"Eq. 7, with noise from {slopes['noise'].min():g} to {slopes['noise'].max():g} such SDs",
        f"The slope goes from {flattest:.3f} to {steepest:.3f}.",
        by_parts(is_monotonic(slopes["slope"], -1), flattest < 5e-4, abs(steepest - 4.391) < 5e-4),
        place="The model, step 2, after eq. 7, where we divide by the SD that it multiplies by",
        pass_mark="A steady rise between those limits, to three decimals.",
    )


def obc_is_fastest(times: pd.DataFrame) -> Claim:
    shown = (
        f"To misjudge {r.error:.2%} at noise SD {r.noise_sd:g} it takes {r.obc:.2f} looks, the "
        f"simple rule {r.abc:.2f}, and the fastest possible test {r.fastest:.2f}."
        for r in times.itertuples()
    )
    return Claim(
        "The Bayesian rule is optimal, in that no rule is faster at the same error rate.",
        f"{EQ_5}, at the settings of Figure 4",
        " ".join(shown),
        by_parts(
            (times["obc"] < times["abc"] + EXACT).all(),
            (times["obc"] < times["fastest"] * (1 + FASTEST_ACCURACY)).all(),
        ),
        f"It is within {(times['obc'] / times['fastest']).max() - 1:.1%} of the fastest. "
        "Wald and Wolfowitz's theorem is for two exact hypotheses. Here each covers a range of "
        "quality, and the fastest test, found by dynamic programming, has bounds that change with "
        "the number of looks.",
        place="The model, step 1, after eq. 5; Discussion",
        pass_mark="At its own error rate it must be as fast as the simple rule, and as fast as any "
        f"rule, to our accuracy of {FASTEST_ACCURACY:.1%}.",
    )


def obc_is_the_limit(best: pd.DataFrame) -> Claim:
    costs = rows_with_choice(best, BEST).index
    abc, obc, worth = (
        difference(best, BEST, model).set_index("cost")["payoff_theory"][costs]
        for model in (ABC_WALK, OBC_WALK, NO_CHOICE)
    )
    return Claim(
        "The Bayesian rule sets an upper limit on performance.",
        f"{EQ_5}, at its best strategy for each cost of time",
        f"It falls short of the best policy by {obc.min():.4f} to {obc.max():.4f} in mate quality, "
        f"and the simple rule by {abc.min():.4f} to {abc.max():.4f}.",
        by_parts(*(obc < EXACT)),
        f"These shortfalls are small: choosing at all is worth up to {worth.max():.1f}.",
        place="Discussion",
        pass_mark="No rule that takes the same looks may pay more.",
        figure="our-figure-7",
    )


def bounds_fix_errors(errors: pd.DataFrame) -> Claim:
    shown = (
        f"{r.rate:.1%} against {r.allowed:.3%} at threshold {r.threshold:g} and bounds "
        f"{r.lower:g} and {r.upper:g}"
        for r in errors[errors["kind"] == "accepted"].itertuples()
    )
    within = errors["rate"] <= errors["allowed"]
    return Claim(
        "The Bayesian rule's bounds set its error rates, as in Wald's sequential test.",
        f"{EQ_5}, with the bounds of eq. 6",
        f"Of the males below the threshold it accepts, against Wald's limit: {'; '.join(shown)}.",
        by_parts(*within.groupby([errors[name] for name in ("threshold", "lower")]).all()),
        "Looks at one male share his quality, so they are not independent given the hypothesis, "
        "and their summed evidence is not the posterior log-odds.",
        place="The model, step 1, before eq. 6",
        pass_mark="Both kinds of error must be within the limits that Wald's bounds give.",
    )


def bias_pays(payoffs: pd.DataFrame, best: pd.DataFrame) -> Claim:
    def shortfalls(obc: Model) -> pd.Series:
        aim = rows_of(best, obc).set_index("cost")["payoff_theory"]
        return payoffs[["unbiased", "both"]].rsub(aim, axis=0).max()

    def shown(obc: Model) -> str:
        return "{:.3f} and {:.3f}".format(*shortfalls(obc))

    def verdict(obc: Model) -> Verdict:
        unbiased, biased = shortfalls(obc)
        return by_parts(biased < unbiased / 2)

    return Claim(
        "Biased parameters let the simple rule perform close to the Bayesian one.",
        "Diffusions, at costs of time of " + ", ".join(f"{cost:g}" for cost in payoffs.index),
        "The most by which its payoff falls short, with only its bound tuned and with its best "
        f"biases: {each_reading(shown)}.",
        place="Discussion",
        pass_mark="The paper says “as close as possible”; we ask that the biases remove most of "
        "that shortfall.",
        figure="figure-5",
        **under_each_reading(verdict),
    )


def gain_is_neutral(payoffs: pd.Series) -> Claim:
    return Claim(
        "A female who misjudges her own accuracy can do just as well.",
        "The simple rule as a diffusion, with its gain at ¼, 1 and 4 times the unbiased one",
        f"The best payoffs run from {payoffs.min():.6f} to {payoffs.max():.6f}.",
        by_parts(payoffs.max() - payoffs.min() < EXACT),
        "Scaling the gain, the start and the bound together changes no decision.",
        place="The model, on decision strategies; Appendix 2",
        pass_mark="Equal payoffs, to the accuracy of the theory.",
    )


def calls_slow_choice(rearing: pd.DataFrame) -> Claim:
    """`rearing` has the time to choose, by `males_heard` and by her inborn `threshold`."""
    times = rearing.pivot(index="threshold", columns="males_heard", values="time_theory")
    slower = np.log(times.drop(columns=0).min(axis=1) / times[0])
    fine = np.linspace(slower.index.min(), slower.index.max(), 1000)
    holds = fine[np.interp(fine, slower.index, slower) > 0]
    values = f"from {holds.min():.1f} to {holds.max():.1f}" if len(holds) else "at none"
    heard = rearing["heard_quality"].max()
    return Claim(
        "The simple rule might explain why crickets who have heard males calling take longer to "
        "choose than those who have not.",
        f"The simple rule as a diffusion, after {_heard(rearing)} males of mean quality {heard:g}, "
        f"or none. Before that she expects {fine[0]:g} to {fine[-1]:g}",
        "The paper does not say what quality a female expects who has heard no male. Of the values "
        f"tried, it would hold {values}.",
        "untestable",
        "The paper's explanation is that experience changes the quality that she expects. If she "
        f"first expects {fine[0]:g}, choice takes {times[0].iloc[0]:.0f} looks after silence and "
        f"at least {times.drop(columns=0).iloc[0].min():.0f} after calls.",
        place="Discussion, on Bailey and Zuk (2008, 2009)",
        pass_mark="A longer mean time to choose a mate (eq. 10) after calls than after silence.",
        figure="our-figure-9",
    )


def poor_calls_raise_acceptance(experience: pd.DataFrame) -> Claim:
    verdict, measured = _after_calls(experience, "acceptance_theory", -1, ".0%")
    return Claim(
        "The simple rule might explain why crickets who have heard unattractive calls are likelier "
        "to accept a male than those who have heard attractive ones.",
        f"The simple rule as a diffusion, after {_heard(experience)} males",
        f"Her chance of accepting the first male that she meets goes {measured}.",
        verdict,
        "They also keep his spermatophore more often. The model has one decision, which stands for "
        f"both. {BY_DESIGN}",
        place="Discussion, on Rebar et al. (2011)",
        pass_mark="The chance must fall with each rise in the quality heard, for each number.",
        figure="our-figure-9",
    )


def good_calls_raise_choosiness(experience: pd.DataFrame) -> Claim:
    verdict, measured = _after_calls(experience, "mate_quality_theory", 1, ".1f")
    return Claim(
        "Females who have heard attractive calls are choosier, because they expect more of a male.",
        f"The simple rule as a diffusion, after {_heard(experience)} males",
        f"The quality of her mate goes {measured}.",
        verdict,
        BY_DESIGN,
        place="Discussion",
        pass_mark="It must rise with each rise in the quality heard, for each number.",
        figure="our-figure-9",
    )


def _after_calls(
    experience: pd.DataFrame, column: str, sign: int, form: str
) -> tuple[Verdict, str]:
    table = experience.pivot(index="heard_quality", columns="males_heard", values=column)
    ends = (
        f"from {values.iloc[0]:{form}} to {values.iloc[-1]:{form}} after {heard} males"
        for heard, values in table.items()
    )
    span = f"as their mean quality rises from {table.index[0]:g} to {table.index[-1]:g}"
    verdict = by_parts(*(is_monotonic(values, sign) for _, values in table.items()))
    return verdict, f"{', '.join(ends)}, {span}"


def _heard(table: pd.DataFrame) -> str:
    *first, last = (f"{count}" for count in np.unique(table["males_heard"]) if count)
    return f"{', '.join(first)} or {last}" if first else last


def races_choose_well(pairs: pd.DataFrame, races: pd.DataFrame) -> Claim:
    def quality(model: Model) -> pd.Series:
        return rows_of(races, model).set_index("males_at_once")["mate_quality_theory"]

    def verdict(obc: Model) -> Verdict:
        favoured = (rows_of(pairs, m).eval("better > worse") for m in (ABC, obc))
        gains = (quality(m).iloc[1:].min() > quality(m).iloc[0] + EXACT for m in (ABC, obc))
        return by_parts(bool(pd.concat(favoured).all()), all(gains))

    def shown(model: Model) -> str:
        worse, better = rows_of(pairs, model)[["worse", "better"]].iloc[0]
        return f"{better / (better + worse):.0%} and {quality(model).iloc[-1]:.2f}"

    return Claim(
        "The same mechanism can serve to choose among several males at once.",
        "Unbiased diffusions, one for each male, of which the first to reach the bound wins",
        "The share of choices that go to the better of two males an SD apart, and her mate's "
        f"quality among {quality(ABC).index[-1]} at once, are {shown(ABC)} for the simple rule, "
        f"which gets {quality(ABC).iloc[0]:.2f} from single males. The Bayesian rule: "
        f"{each_reading(shown)}.",
        place="Conclusion",
        pass_mark="The paper sets none. Under both rules the better of two must win more often, "
        "and a group must give her a better mate than single males do.",
        figure="our-figure-8",
        **under_each_reading(verdict),
    )
