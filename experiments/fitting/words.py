"""A fit's results as sentences, and its methods paragraph."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from abm.version import __version__
from analysis.formatting import in_a_row
from analysis.preferences.counts import quoted_names
from analysis.preferences.groups import FitSettings, GroupFit
from analysis.preferences.predictors import Predictors
from analysis.preferences.scale import LEVEL, Scale
from analysis.preferences.traits import PreferenceFunction
from experiments.fitting import individuals
from experiments.fitting.effects import kinds_in_words

INTERCEPTS_IN_WORDS = 10
SIDES_UNTOLD = (
    "The stimuli changed sides too seldom for these trials to tell a liking for one side from a "
    "liking for what stood there."
)
SIDES_TOO_LARGE = "This fit is too large to measure it too; fit part of the trials with --where."
_LEFT_OUT = (
    "The formula may lack a term or a curve, animals may differ, or a predictor may change how "
    "readily they respond to a choice, which --by can show."
)
_MEANING = {
    "shift": "the threshold for responding moves when there is a choice",
    "gain": "stimuli are told apart more, or less, sharply when there is a choice",
    "shift+gain": "both the threshold and the sharpness change when there is a choice",
    "shared": "part of the noise, such as the chooser's own readiness, is common to both stimuli",
}
_VARIANTS = {
    "shift": "a shifted threshold",
    "gain": "a gain on the preferences",
    "shift+gain": "both a shifted threshold and a gain",
    "shared": "noise shared between the stimuli",
}


def p_number(p: float) -> str:
    if np.isnan(p):
        return ""
    if p < 1e-4:
        return "<0.0001"
    borderline = round(p, 3) == LEVEL  # so that the reader sees on which side it lies
    return f"{p:.{4 if p < 1e-3 or borderline else 3 if p < 0.0995 else 2}f}"


def p_text(p: float) -> str:
    if np.isnan(p):
        return "untestable"
    return "P < 0.0001" if p < 1e-4 else f"P = {p_number(p)}"


def percent(chance: float) -> str:
    return "under 1%" if chance < 0.005 else "over 99%" if chance > 0.995 else f"{chance:.0%}"


def scale_meaning(scale: Scale) -> str:
    if scale.reference is None:
        return (
            "In units of the chooser's noise (SD), with 95% intervals. A stimulus at 0 gets a "
            "response in half of the trials when offered alone, and one at 1 in 84%."
        )
    return (
        f"Differences only, from {scale.reference}, since non-responses were not recorded. In "
        "units of the chooser's noise (SD), with 95% intervals: a lead of 1 wins 76% of choices. "
        "The probit column, the estimate over root 2, is a Bradley-Terry coefficient."
    )


def one_sided(scale: Scale, method: str) -> Iterator[str]:
    flagged = scale.estimates.index[scale.estimates["one_sided"]].tolist()
    if flagged:
        used = "" if method != "ml" else ", used here as maximum likelihood has no finite answer"
        cause, advice = "some outcome never happened", "Quote the near end of the interval."
        if scale.reference is None and not np.nansum(scale.tests.no_response):
            cause = "every trial had a response"
            advice = "Quote the lower end of the interval, or the differences between stimuli."
        yield (
            f"One-sided result for {quoted_names(flagged)}: {cause}, so the trials set a bound on "
            f"one side only. Estimates are kept finite by the Jeffreys penalty{used}. {advice}"
        )


def chance(scale: Scale, test: int) -> str:
    """The fitted outcome of one test."""
    names, chances = scale.tests.names(test), scale.fit.chances[test]
    if len(names) == 1:
        return f"Offered {names[0]} alone, {percent(chances[0])} respond."
    parts = [f"{percent(p)} choose {name}" for name, p in zip(names, chances, strict=False)]
    who = ""
    if scale.tests.recorded[test]:
        parts.append(f"{percent(chances[-1])} do not respond")
    else:
        who = " of those that respond"
    return f"Offered {in_a_row(names)},{who} {in_a_row(parts)}."


def goodness(scale: Scale, predicted: bool) -> str:
    result, model = scale.goodness, scale.fit.design.model
    subject = "One scale" if model == "plain" else f"The {model} model"
    subject += " with these predictors" * predicted
    figures = f"deviance {result.deviance:.2f} on {result.df:,} df"
    if not np.isnan(result.p_value):
        figures += f", {p_text(result.p_value)}"
    if scale.draws and result.df > 0:
        figures += f"; bootstrap {p_text(result.bootstrap_p)}, seed {scale.seed}"
    settle = "--bootstrap 1000 tests it by simulation"
    match result.verdict:
        case "saturated":
            return "The fit cannot be tested: there are as many estimates as free counts."
        case "sparse":
            return f"The tests have too few trials each to judge the fit ({figures}); {settle}."
        case "fits":
            return f"{subject} fits: the counts depart from it no more than by chance ({figures})."
        case "doubtful":
            return (
                f"{subject} may not fit ({figures}). Small counts inflate the deviance, and "
                f"Pearson's test gives {p_text(result.pearson_p)}; {settle}."
            )
    # The tests' totals can be fitted well while the counts at each value of a predictor are not.
    cause = _LEFT_OUT if predicted else _worst(scale)
    return (
        f"{subject} does not fit these trials ({figures}), so the preferences are a rough summary "
        f"and their intervals may be too narrow. {cause}"
    )


def _worst(scale: Scale) -> str:
    choices = scale.choices
    variance = (choices["fitted"] * (1 - choices["fitted"])).clip(lower=1e-12) / choices["trials"]
    row = choices.loc[((choices["observed"] - choices["fitted"]) ** 2 / variance).round(6).idxmax()]
    return (
        f"Furthest off is {row['test']}, with {row['outcome']} in {row['count']:,} of "
        f"{row['trials']:,} trials where {row['fitted'] * row['trials']:,.1f} were expected."
    )


def best_model(scale: Scale) -> str:
    models = scale.models
    p_value = models.get("ratio_bootstrap_p", models["ratio_p"])
    better = models[p_value < LEVEL]
    if better.empty:
        return "No variant fits clearly better than the plain model."
    best = better["aic"].idxmin()
    name = models["model"][best]
    advice = "" if name == scale.fit.design.model else f" --model {name} gives its preferences."
    return (
        f"The {name} model fits best, and better than the plain one ({p_text(p_value[best])}): "
        f"in it {_MEANING[name]}.{advice}"
    )


def intercepts(function: PreferenceFunction) -> Iterator[str]:
    zero = function.fit.design.reference or "the threshold"
    for row in function.intercepts.head(INTERCEPTS_IN_WORDS).itertuples():
        yield (
            f"With every trait at its mean, {row.stimulus} lies {row.estimate:+.3f} from {zero} "
            f"({row.low:.3f} to {row.high:.3f})."
        )


def shape(function: PreferenceFunction) -> Iterator[str]:
    if test := function.curvature:
        figures = f"likelihood ratio {test.statistic:.2f} on {test.df} df, {p_text(test.p_value)}"
        if test.p_value >= LEVEL:
            yield f"A curve fits no better than a straight line ({figures})."
        else:
            advice = "; --shape peaked fits one" if function.shape == "linear" else ""
            yield f"A curve fits better than a straight line ({figures}){advice}."
    for row in function.peaks.itertuples():
        if np.isnan(row.peak):
            yield f"{row.trait} has no peak: its curve bends upwards."
        elif not row.within_range:
            yield f"{row.trait} has no peak within the range that was tested."
        elif np.isinf(row.low):
            yield f"Preference is highest at {row.trait} = {row.peak:.4g}, but may have no peak."
        else:
            yield (
                f"Preference peaks at {row.trait} = {row.peak:.4g} "
                f"(95% interval {row.low:.4g} to {row.high:.4g})."
            )


def pace(row: Any) -> str:
    """What one row of the latency tests shows of the harder choices."""
    if row.p_value >= LEVEL:
        return "not clearly slower"
    return "slower" if row.spearman < 0 else "faster"


def latency(row: Any) -> str:
    """One row of the latency tests."""
    paired = row.tests == "choice"
    timed = f"{row.trials:,} timed {'choices' if paired else 'responses to a lone stimulus'}"
    if np.isnan(row.spearman):
        return (
            f"The {timed} have a median latency of {row.median_latency:.4g}. A test needs "
            "latencies that vary and tests that differ in difficulty (more stimuli, or --traits)."
        )
    subject = "Harder choices" if paired else "Responses to less preferred stimuli"
    return (
        f"{subject} are {pace(row)}: in {timed}, Spearman's correlation of latency with "
        f"{'the difference in preference' if paired else 'preference'} is {row.spearman:.3f} "
        f"({p_text(row.p_value)})."
    )


def group_test(row: Any, ratio: str) -> str:
    """One row of the tests between groups. `ratio` is the name of its statistic."""
    what = {
        "preferences": "their preferences for the named stimuli",
        "relative preferences": "which stimuli they favour, apart from how readily they respond",
    }.get(row.differ_in, f"the {row.differ_in}")
    if np.isnan(row.p_value):
        return (
            f"The animals are too few, or too alike, to test whether the groups differ in {what}."
        )
    finding = "differ" if row.p_value < LEVEL else "do not clearly differ"
    figures = f"{ratio} {row.statistic:.2f} on {row.df:,} df"
    if ratio == "F":
        figures = f"F = {row.statistic:.2f} on {row.df:,} and {row.within_df:,.4g} df"
    elif row.within_df > 0:
        figures += f", with {row.within_df:,.4g} df between animals"
    return f"The groups {finding} in {what} ({figures}, {p_text(row.p_value)})."


def methods_paragraph(
    groups: Sequence[GroupFit], settings: FitSettings, predictors: Predictors | None
) -> str:
    scales = [group.scale for group in groups if group.scale]
    sentences = [*_model(groups, settings), *individuals.methods(groups)]
    if predictors:
        sentences += _predictors(groups, predictors)
    return " ".join([*sentences, *_checks(scales, settings), *_further(groups, settings)])


def _predictors(groups: Sequence[GroupFit], predictors: Predictors) -> Iterator[str]:
    yield (
        f"The terms {' + '.join(term.name for term in predictors.terms)} acted on "
        f"{in_a_row(list(dict.fromkeys(str(group.acts_on) for group in groups)))}."
    )
    yield kinds_in_words(predictors)
    yield (
        "Each term was tested by the likelihood ratio against a model without it, neither model "
        "having the interactions that contain it."
    )


def _model(groups: Sequence[GroupFit], settings: FitSettings) -> Iterator[str]:
    fits = [fitted.fit for g in groups for fitted in (g.scale, g.function) if fitted]
    trials = sum(int(group.main_fit.pooled.tests.trials.sum()) for group in groups)
    paradigms = {block.paradigm for fit in fits for block in fit.design.likelihood.blocks}
    yield (
        f"We analysed {trials:,} choice trials with the threshold model of Phelps, Rand & Ryan "
        f"(2006, American Naturalist 167:28-42), using matechoice {__version__}. Each stimulus "
        "evokes its preference value plus normal noise of unit variance, and the animal chooses "
        "the strongest if it exceeds a threshold."
    )
    if settings.model != "plain":
        yield f"Tests with a choice were allowed {_VARIANTS[settings.model]}."
    if "unforced" in paradigms:
        yield "Trials without a response were kept as an outcome, and the threshold was set at 0."
    if "traditional" in paradigms:
        yield "Tests whose non-responses were not recorded were conditioned on a response."
    if "forced" in paradigms:
        yield (
            "Where non-responses were not recorded, choices were treated as forced (a probit "
            "Bradley-Terry model), which gives only differences in preference."
        )
    penalty = "likelihood with the Jeffreys penalty, which keeps one-sided results finite"
    if settings.method == "jeffreys":
        yield f"Estimates maximise the {penalty}."
    elif any(fit.method == "jeffreys" for fit in fits):
        yield f"Estimates are by maximum likelihood or, where that is infinite, by {penalty}."
    else:
        yield "Estimates are by maximum likelihood."
    kinds = {"profile likelihood" if g.scale.fit.profiled else "Wald" for g in groups if g.scale}
    if kinds:
        yield f"Preferences are given with 95% {' or '.join(sorted(kinds))} intervals."


def _checks(scales: Sequence[Scale], settings: FitSettings) -> Iterator[str]:
    tested = any(scale.goodness.verdict not in ("saturated", "sparse") for scale in scales)
    if tested:
        yield "Goodness of fit was judged by the residual deviance."
    compared = dict.fromkeys(name for scale in scales for name in scale.models["model"][1:])
    if compared:
        yield (
            "Likelihood-ratio tests compared the plain model with variants that give two-choice "
            f"tests {'; '.join(_VARIANTS[name] for name in compared)}."
        )
    if tested and settings.bootstrap:
        yield (
            f"P values were checked by a parametric bootstrap of {settings.bootstrap:,} draws "
            f"(seed {settings.seed})."
        )


def _further(groups: Sequence[GroupFit], settings: FitSettings) -> Iterator[str]:
    if function := groups[0].function:
        form = "linear" if settings.shape == "linear" else "quadratic"
        names = ", ".join(trait.name for trait in function.traits)
        yield f"Preference was modelled as a {form} function of {names}, with Wald intervals."
        if len(function.peaks):
            yield "Intervals for peaks follow Fieller's theorem."
    if any(g.latency is not None and g.latency["spearman"].notna().any() for g in groups):
        yield (
            "Latencies of responders were related to the fitted difference in preference (for a "
            "lone stimulus, its preference) by Spearman's rank correlation."
        )
    if any(len(group.side_bias) for group in groups):
        yield "Side bias was estimated by adding the side of each stimulus to the model."
    if len(groups) > 1:
        how = "given their own estimates" if groups[0].variation else "fitted separately"
        overall = "likelihood-ratio tests and " if all(group.scale for group in groups) else ""
        yield (
            f"The {len(groups):,} groups were {how} and compared by {overall}pairwise "
            "tests with Holm's correction."
        )
