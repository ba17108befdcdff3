"""Every claim of Phelps, Rand & Ryan (2006), with a verdict computed from the study's tables."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr, stdtrit

from experiments.chorus import printed
from experiments.chorus.wording import FORM_NAMES, RULE_NAMES, deviance, listed, minus, p_value
from experiments.report.study import Verdict, by_parts, by_readings, by_share, count
from matechoice import Claim

ALPHA = 0.05
SAME = 0.01  # a difference in probability that no experiment of this size could see
HIGH, EVEN = 0.8, 0.5  # of power
EXPLORATION, POWER = (
    "Study 1, Numerical Exploration of the Model",
    "Study 1, The Power of Choice Tests",
)
STUDY_2, STUDY_3 = "Study 2, Results and Discussion", "Study 3, Results and Discussion"
TWELVE = "The 12 tests whose counts are printed"

# The claim that each printed test supports, and its place.
_SUPPORTED = {
    "whine with a chuck over the whine": (
        "A whine with a chuck is strongly preferred to the whine alone",
        "Study 2, introduction",
    ),
    "20nsf against silence": ("20nsf is recognised when played alone", "Fig. 5a"),
    "20+ch against 20nsf, each alone": ("A chuck increases the recognition of 20nsf", "Fig. 5a"),
    "20+ch over 20nsf": ("Females prefer 20+ch to 20nsf", "Fig. 5b"),
    "20+ch against 20nsf, each with the whine": (
        "A chuck reverses the preference for the whine over 20nsf",
        "Fig. 5c",
    ),
    "40nsf against silence": ("No more females approach 40nsf than a silent speaker", "Fig. 5d"),
    "40+ch against silence": ("With a chuck, 40nsf is recognised", "Fig. 5d; Abstract"),
    "40+ch over 40nsf": ("Females prefer 40+ch to 40nsf", "Fig. 5e"),
    "40+ch against 40nsf, each with the whine": (
        "A chuck makes 40nsf more likely to be chosen over the whine",
        "Fig. 5f",
    ),
}
_CAUTIONS = {
    "40nsf against silence": "No difference was found, but 20 females could miss a modest one.",
}


def judge_model(exact: pd.DataFrame) -> Iterator[Claim]:
    """Study 1: how the tasks relate, from the surfaces of Figure 2."""

    def claim(
        words: str, mark: str, measured: str, *parts: bool, place: str = EXPLORATION
    ) -> Claim:
        setting = "Exact probabilities, preferences from −3 to 3"
        about: dict[str, Any] = {"place": place, "pass_mark": mark, "figure": "figure-2"}
        return Claim(words, setting, measured, by_parts(*parts), **about)

    tasks = [
        exact.pivot_table(name, "a", "b") for name in ("recognition", "traditional", "unforced")
    ]
    falls = int((np.diff(tasks, axis=1) < -1e-12).sum())
    bend = min(_from_a_line(task[0]) for task in tasks)
    yield claim(
        "Each task keeps the rank order of preferences, but none is linear in them.",
        f"No chance falls as preference rises, and each is over {SAME} from its best straight "
        "line.",
        f"A chance falls at {falls} steps of the grid. With a rival at the threshold, the "
        f"straightest task departs from its line by {bend:.2f}.",
        falls == 0,
        bend > SAME,
    )
    # What an attribute worth 1 SD adds in each task, by the preference of the call that lacks it.
    chances = exact[exact["b"] == 1].set_index("a")[["recognition", "traditional"]]
    effects = (chances.rename(lambda a: round(a - 1, 6)) - chances).dropna().to_numpy()
    leads = (effects[:, None] - effects[None]) * [1, -1]
    first, second = np.unravel_index(leads.min(axis=2).argmax(), leads.shape[:2])
    yield claim(
        "Different attributes can govern the responses in different tasks, although one scale "
        "underlies both.",
        f"Of two attributes that each add 1 SD, each has the larger effect in one task, by over "
        f"{SAME}.",
        f"One that acts on a weaker call adds {effects[first, 0]:.2f} to its chance alone and "
        f"{effects[first, 1]:.2f} against a referent of preference 1. One that acts on a stronger "
        f"call adds {effects[second, 0]:.2f} and {effects[second, 1]:.2f}.",
        leads[first, second].min() > SAME,
        place=f"Abstract; {EXPLORATION}",
    )
    weakest = exact[exact["b"] == exact["b"].min()]
    unforced, traditional = (
        (weakest[name] - weakest["recognition"]).abs().max() for name in ("unforced", "traditional")
    )
    yield claim(
        "As the rival becomes very weak, a two-choice test approaches a one-choice test.",
        f"Within {SAME} with a rival 3 SD below the threshold.",
        f"They differ there by at most {unforced:.4f}.",
        unforced < SAME,
    )
    yield claim(
        "A traditional test, which leaves out non-responses, does not reduce to a one-choice test.",
        f"Over {SAME} apart with that rival.",
        f"They differ by up to {traditional:.2f}.",
        traditional > SAME,
    )
    by_lead = exact.groupby((exact["a"] - exact["b"]).round(6))["traditional"]
    spread = (by_lead.max() - by_lead.min()).max()
    yield claim(
        "A traditional test is not a proper analogue of a forced choice, which depends only on the "
        "difference between two preferences.",
        f"At some one difference, its chance varies by over {SAME}.",
        f"It varies by up to {spread:.2f}, and departs from a forced choice by up to "
        f"{(exact['traditional'] - exact['forced']).abs().max():.2f}.",
        spread > SAME,
    )
    unequal = exact[exact["a"] != exact["b"]]
    right = (unequal["traditional"] > 0.5) == (unequal["a"] > unequal["b"])
    yield claim(
        "A traditional test still shows the direction of a preference.",
        "The stronger call wins over half of the choices, at every pair.",
        f"It does at {count(right)} pairs.",
        right.all(),
    )
    neither = exact[exact["a"] == exact["b"]].set_index("a")["no_response"]
    yield claim(
        "As both preferences rise, the chance of no response drops steeply.",
        "It falls at every step, and at least tenfold from 1 SD below the threshold to 1 above.",
        f"It falls from {neither[-1]:.2f} to {neither[1]:.3f}.",
        neither.is_monotonic_decreasing and neither[1] < neither[-1] / 10,
        place="Fig. 2d",
    )


def judge_power(powers: pd.DataFrame) -> Iterator[Claim]:
    """Study 1: the zones of Figure 3. Every row has a above b, and any reading has its column."""
    alone, a, b = powers["one-choice"], powers["a"], powers["b"]

    def by_referent(judge: Callable[[pd.Series], Verdict]) -> dict[str, Any]:
        readings = {name: judge(powers[name]) for name in printed.READINGS if name in powers}
        verdict = by_readings(readings) if readings else judge(powers["referent"])
        return {"verdict": verdict, "readings": readings, "figure": "figure-3"}

    apart = (a >= 1) & (b <= 0)
    yield Claim(
        "Both designs detect a difference well when one call is well above the threshold and the "
        "other is not.",
        "One preference 1 to 3 SD above the threshold, and the other up to 3 below it",
        f"Power is at least {HIGH} at {count(alone[apart] >= HIGH)} pairs for calls played alone, "
        f"and at {count(powers['referent'][apart] >= HIGH)} against a referent.",
        place=f"{POWER}; Fig. 3a, b",
        pass_mark=f"Each design has a power of {HIGH} at four pairs in five.",
        **by_referent(
            lambda p: by_parts(*((each[apart] >= HIGH).mean() >= 0.8 for each in (alone, p)))
        ),
    )
    strong = b >= 1
    subtle = strong & (a - b < 1)
    yield Claim(
        "One-choice tests cannot detect subtle differences between calls well above the threshold.",
        "Both preferences 1 to 3 SD above the threshold, and less than 1 SD apart",
        f"Their power is below {EVEN} at {count(alone[subtle] < EVEN)} pairs, and at most "
        f"{alone[subtle].max():.2f}.",
        by_share(alone[subtle] < EVEN),
        place=POWER,
        pass_mark=f"Power below {EVEN} at four pairs in five.",
        figure="figure-3",
    )
    edge = alone - powers["referent"]
    yield Claim(
        "Two calls at least 1 SD above the threshold are told apart better by playing each against "
        "a standard call (a referent) than by playing each alone.",
        "Both preferences 1 to 3 SD above the threshold",
        f"The referent design has more power at {count(edge[strong] < 0)} pairs of calls, by up to "
        f"{-edge[strong].min():.2f}.",
        place="Fig. 3c",
        pass_mark="More power at four pairs in five.",
        **by_referent(lambda p: by_share((p > alone)[strong])),
    )
    near, both = a.abs() <= 1, (a <= 1) & (b >= -1)

    def is_profound(p: pd.Series) -> Verdict:
        gains = [(alone - p)[zone] for zone in (near, both)]
        return by_parts(all((gain > 0).mean() >= 0.8 for gain in gains), gains[0].max() > EVEN)

    yield Claim(
        "Near the threshold, playing each call alone is far more powerful than playing each "
        "against a referent.",
        "The stronger preference within 1 SD of the threshold, and also both",
        f"It has more power at {count(edge[near] > 0)} pairs, by up to {edge[near].max():.2f}. "
        f"With both within 1 SD it has at {count(edge[both] > 0)}, by up to "
        f"{edge[both].max():.2f}.",
        note="With the claim above, this is the paper's account of why the two tasks seem to "
        "measure species recognition and mate choice.",
        place=f"{POWER}; Fig. 3c",
        pass_mark=f"More power at four pairs in five of each zone, and somewhere by over {EVEN}.",
        **by_referent(is_profound),
    )


def judge_sensitivity(zones: pd.DataFrame) -> Iterator[Claim]:
    """Study 1: the mean advantage of one-choice tests in each zone, at other settings."""
    kept = (zones["marginal"] > 0) & (zones["effective"] < 0)
    yield Claim(
        "The relation between power, design and preference does not depend on the values chosen.",
        f"In turn: {listed(zones['setting'])}",
        f"The two zones keep their winners at {count(kept)} settings. The mean advantage of "
        f"one-choice tests is {_span(zones['marginal'])} near the threshold, and "
        f"{_span(zones['effective'])} well above it.",
        by_share(kept, 1),
        place=POWER,
        pass_mark="At every setting each design has the higher mean power in its own zone.",
    )


def judge_undetected(chuck: pd.DataFrame) -> Iterator[Claim]:
    """Study 2: the power of one-choice tests to see a chuck, by the whine's own recognition."""
    missed = chuck[chuck["power"] < EVEN]
    where = f"if {missed['recognised'].min():.0%} or more respond to the whine alone"
    yield Claim(
        "The chuck may add to the whine in one-choice tests too, undetected for want of power.",
        "A chuck worth what 2,265:359 implies; 20 females for each call",
        "The share of females who respond to the whine alone is not printed.",
        "untestable",
        f"It would hold {where if len(missed) else 'at no rate of response that was tried'}.",
        place="Study 2, introduction",
        pass_mark=f"The power of one-choice tests is below {EVEN}.",
    )


def judge_tests(tests: pd.DataFrame) -> Iterator[Claim]:
    """Study 2: each printed test, done again as the paper did it."""
    rows = tests.set_index("comparison")
    for name, (words, place) in _SUPPORTED.items():
        test, counts, stated, log_p = rows.loc[name, ["test", "counts", "printed", "log10_p"]]
        yield Claim(
            f"{words} (P {stated if stated.startswith('<') else f'= {stated}'}).",
            f"{'A sign test' if test == 'sign' else 'Fisher’s exact test'} of {counts}",
            f"One-tailed P = {p_value(log_p)}.",
            by_parts(_matches(stated, log_p)),
            _CAUTIONS.get(name, ""),
            place=place if place.startswith("Study") else f"{STUDY_2}; {place}",
            pass_mark="The printed counts give the printed P.",
            figure="" if place.startswith("Study") else "figure-5",
        )


def judge_rivals(rivals: pd.DataFrame) -> Iterator[Claim]:
    """Studies 2 and 3: each rule in each form, indexed by both."""
    hierarchies = ["species-first", "species-gated"]

    def fits(form: str) -> str:
        rules = [*hierarchies, "strongest"]
        return "; ".join(f"{RULE_NAMES[r]} {deviance(rivals.loc[(r, form)])}" for r in rules)

    yield Claim(
        "Females do not assess the whine and the chuck in hierarchically distinct stages.",
        f"{TWELVE}. Each rule has a free value for each whine and each chuck, and is fitted in "
        f"{rivals.index.get_level_values('form').nunique()} forms, which let two-choice tests "
        "differ ever more from one-choice tests",
        f"With the change of threshold that the authors propose, the deviances are: "
        f"{fits('shift')}. With free and shared noise as well, which is our addition: "
        f"{fits('all')}.",
        by_parts(*((rivals.loc[rule, "p_value"] < ALPHA).all() for rule in hierarchies)),
        "As the paper defines them, both hierarchies need 40nsf and 40+ch to be approached equally "
        "when alone, and they drew 3 and 13 of 20 females. A hierarchy whose first stage lets "
        "40nsf through is not excluded: see our findings.",
        place=f"{STUDY_2}; Conclusion",
        pass_mark=f"Each hierarchy is rejected at {ALPHA} in every form.",
        figure="rival-rules",
    )
    weighted = rivals.loc["feature-weighting"]
    extra = [
        f"{row['attraction_weight']:.2f} with {FORM_NAMES[str(form)]} (P = {row['ratio_p']:.2f})"
        for form, row in weighted.iterrows()
    ]
    favoured = (weighted["attraction_weight"] > 1) & (weighted["ratio_p"] < ALPHA)
    yield Claim(
        "There is no evidence that features are weighted differently in the two tasks.",
        f"{TWELVE}, which include all four that set a chuck against none",
        "The chuck's weight in two-choice tests, against 1 in one-choice tests, is "
        f"{'; '.join(extra)}.",
        by_parts(not favoured.any()),
        "This is an absence of evidence, which is how the paper words it. The printed counts do "
        "not refute weighting: see our findings.",
        place=f"{STUDY_3}; Conclusion",
        pass_mark=f"In no form is the weight above 1 with a likelihood-ratio P below {ALPHA}.",
        figure="rival-rules",
    )
    alone, raised = weighted.loc["plain"], weighted.loc["shift"]
    needed = chdtrc(1, alone["deviance"] - raised["deviance"])
    yield Claim(
        "The difference between the tasks is not specific to calls with a chuck, and so also "
        "contradicts feature weighting.",
        f"{TWELVE}, with a free weight on the chuck in two-choice tests",
        f"The weight alone leaves a deviance of {deviance(alone)}. Beside it, a rise in threshold "
        f"for all calls is still needed: {minus(raised['shift'])} SD (P = {needed:.3f}).",
        by_parts(alone["p_value"] < ALPHA, raised["shift"] > 0 and needed < ALPHA),
        "So weighting cannot be the whole difference, though it could be a part.",
        place=f"{STUDY_3}; Conclusion",
        pass_mark=f"Feature weighting alone is rejected at {ALPHA}, and a rise that is common to "
        f"all calls improves it with a likelihood-ratio P below {ALPHA}.",
    )


def judge_scale(models: pd.DataFrame, bonus: pd.DataFrame) -> Iterator[Claim]:
    """Study 3's conclusions, put to the twelve tests whose counts are printed."""
    plain, shift, both = (models.loc[name] for name in ("plain", "shift", "shift+gain"))
    yield Claim(
        "One scale of preference is enough to explain both one-choice and two-choice tests.",
        f"{TWELVE}, under the authors' own account: changes of threshold and sampling that are "
        "common to all calls",
        f"A raised threshold leaves a deviance of {deviance(shift)}. With less noise as well, as "
        f"longer sampling would give, it is {deviance(both)}.",
        by_parts(shift["p_value"] >= ALPHA, both["p_value"] >= ALPHA),
        "The account is not rejected, on the five calls whose counts are printed. The paper's "
        "wider range of stimuli cannot be refitted.",
        place="Abstract; Conclusion",
        pass_mark=f"The authors' account is rejected at {ALPHA} in neither form.",
        figure="figure-5",
    )
    favoured = (bonus["estimate"] > 0) & (bonus["p_value"] < ALPHA)
    found = (
        f"{minus(row['estimate'])} SD with {FORM_NAMES[str(form)]} (P = {row['p_value']:.2f})"
        for form, row in bonus.iterrows()
    )
    yield Claim(
        "Calls with and without a chuck show a common relation between the two tasks.",
        TWELVE,
        f"A bonus for the chuck in two-choice tests is {'; '.join(found)}.",
        by_parts(not favoured.any()),
        "No departure is found, but the intervals are wide: see our findings.",
        place=STUDY_3,
        pass_mark=f"In no form is the bonus above 0 with a likelihood-ratio P below {ALPHA}.",
    )
    yield Claim(
        "Two-choice tests depart from what the basic model predicts.",
        f"{TWELVE}, under the basic model, which has one threshold for both tasks",
        f"It leaves a deviance of {plain['deviance']:.1f} on {plain['df']:.0f} df "
        f"(bootstrap P = {plain['bootstrap_p']:.3f}).",
        by_parts(plain["bootstrap_p"] < ALPHA),
        "The authors report this limitation of their model themselves.",
        place=STUDY_3,
        pass_mark=f"The basic model is rejected at {ALPHA}.",
        figure="figure-5",
    )
    yield Claim(
        "Females raise their threshold when they hear two calls.",
        TWELVE,
        f"The fitted rise is {minus(shift['shift'])} SD ({minus(shift['low'])} to "
        f"{minus(shift['high'])}; bootstrap P = {shift['ratio_bootstrap_p']:.3f}).",
        by_parts(shift["shift"] > 0 and shift["ratio_bootstrap_p"] < ALPHA),
        "This is within the paper's model. Females who differ in threshold would give the same "
        "appearance: see our findings.",
        place=f"{STUDY_3}; Fig. 7a",
        pass_mark=f"A rise above 0, with P below {ALPHA}.",
        figure="figure-5",
    )


def judge_study_3(
    tests: pd.DataFrame, pairs: pd.DataFrame, summary: pd.DataFrame
) -> Iterator[Claim]:
    """Study 3's summaries, whose counts are not printed: which females would give them."""

    def claim(words: str, name: str, value: float, known: str, where: str, figure: str) -> Claim:
        inside = summary[(summary[f"{name}_low"] <= value) & (value <= summary[f"{name}_high"])]
        kinds = listed(f"“{kind}”" for kind in inside["female"].unique()) if len(inside) else ""
        which = f"these kinds of female, which our stand-in for Figure 7 describes: {kinds}"
        if len(inside) < summary["female"].isin(inside["female"]).sum():
            which += ". For some, that depends on how a result such as 14:0 is estimated"
        return Claim(
            words,
            f"Counts are printed for 8 of the {printed.PAIRS} two-choice tests, and no latency is",
            f"Cannot be recomputed. {known}",
            "untestable",
            f"In simulated studies it would hold for {which if kinds else 'none of our females'}.",
            place=f"{STUDY_3}; {where}",
            pass_mark=f"{value:g} lies within the central 95% of studies of the same design, under "
            "some way of estimating a result such as 14:0.",
            figure=f"ours-for-figure-{figure}",
        )

    x, y, df = pairs["one_choice"], pairs["two_choice"], printed.PAIRS - 2
    yield claim(
        "Differences in preference from the two tasks are strongly and linearly related, whatever "
        "the kind of stimulus (R² = 0.88).",
        "r_squared",
        printed.R_SQUARED,
        f"The two tasks agree in direction at {count(x * y > 0)} pairs that have both kinds of "
        "test printed.",
        "Fig. 6",
        "6",
    )
    reach = stdtrit(df, 0.975) * printed.SLOPE * math.sqrt((1 / printed.R_SQUARED - 1) / df)
    yield claim(
        "Females make finer distinctions in two-choice tests: the slope is 1.58 (1.35 to 1.80).",
        "slope",
        printed.SLOPE,
        f"The {len(pairs)} printed pairs give {x @ y / (x @ x):.2f} through the origin, if the two "
        "tests that give no n had 20 females. The printed slope and R² imply a margin of "
        f"±{reach:.2f}.",
        "Fig. 6",
        "7",
    )
    excess = tests.set_index("comparison").loc["more non-responses than expected", "log10_p"]
    yield claim(
        "In 24 of 29 two-choice tests, more females fail to respond than one-choice tests predict "
        "(P < 0.001).",
        "excess_no_response",
        printed.EXCESS,
        f"As printed, the count gives a sign test P of {p_value(excess)}.",
        "Fig. 7a",
        "7",
    )
    r2 = printed.LATENCY_R_SQUARED
    yield claim(
        "The harder the discrimination, the longer females take to choose (R² = 0.34, P < 0.001).",
        "latency_r_squared",
        r2,
        f"The printed R² implies P = {2 * stdtr(df, -math.sqrt(df * r2 / (1 - r2))):.4f}.",
        "Fig. 7b",
        "7",
    )


def judge_residuals(weighted: pd.DataFrame) -> Iterator[Claim]:
    """Study 3's two tests for feature weighting: how often each finds none, by the true weight."""
    for name, words, mark in (
        (
            "none_outside",
            "No pair that sets a chuck against none lies outside the regression's 95% interval.",
            "None of the four lies above the 95% prediction interval",
        ),
        (
            "not_significant",
            "The four pairs that set a chuck against none have no larger residuals than the rest "
            "(permutation P = 0.249).",
            f"The permutation P is at least {ALPHA}",
        ),
    ):
        usual = weighted.loc[weighted[name] > EVEN, "weight"]
        shares = listed(f"{share:.0%}" for share in weighted[name])
        where = (
            f"at a weight of {' or '.join(f'{w:g}' for w in usual)}"
            if len(usual)
            else "at none of those weights"
        )
        yield Claim(
            words,
            "The regression's other pairs are not printed",
            f"Cannot be recomputed. With weights on the chuck in two-choice tests of "
            f"{_numbers(weighted['weight'])}, the result is as reported in {shares} of simulated "
            "studies.",
            "untestable",
            f"It would hold {where}.",
            place=STUDY_3,
            pass_mark=f"{mark}, in most studies of the same design.",
        )


def judge_deferral(exact: pd.DataFrame) -> Iterator[Claim]:
    """The discussion's suggestion, from exact latencies by cost of a look and by difference."""
    latency = exact.pivot_table("choice_latency", "difference", "look_cost")
    slower = latency.columns[(latency.diff().iloc[1:] < 0).all()]
    ends = (f"{latency[c].iloc[0]:.1f} against {latency[c].iloc[-1]:.1f}" for c in latency)
    where = f"at costs of {_numbers(slower)} SD a look" if len(slower) else "at none of those costs"
    yield Claim(
        "The relation between difficulty and latency could be read as a Bayesian strategy.",
        "A female who listens again (takes another look) while that is worth its cost. The paper "
        "gives no cost, prior or latency",
        f"At costs of {_numbers(latency.columns)} SD a look, equal calls and calls "
        f"{latency.index[-1]:g} SD apart take {listed(ends)} looks.",
        "untestable",
        f"It would hold {where}. The authors offer it only as a possibility.",
        place=STUDY_3,
        pass_mark="Latency falls at every step as the calls differ more.",
        figure="deferred-decision",
    )


def _from_a_line(chances: pd.Series) -> float:
    line = np.polynomial.Polynomial.fit(chances.index, chances, 1)
    return float((chances - line(chances.index.to_numpy())).abs().max())


def _span(values: pd.Series) -> str:
    return f"{minus(values.min())} to {minus(values.max())}"


def _numbers(values: Iterable[float]) -> str:
    return listed(f"{value:g}" for value in values)


def _matches(as_printed: str, log10_p: float) -> bool:
    if as_printed.startswith("<"):
        return log10_p < math.log10(float(as_printed[1:]))
    return f"{10**log10_p:.{len(as_printed) - 2}f}" == as_printed
