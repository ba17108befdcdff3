"""A methods paragraph that says what was done to these trials, and nothing else."""

from collections.abc import Iterator, Sequence

from abm.version import __version__
from analysis.fitting.group import Group, Settings
from analysis.fitting.scale import Scale

_VARIANTS = {
    "shift": "a shifted threshold",
    "gain": "a gain on the preferences",
    "shift+gain": "both a shifted threshold and a gain",
    "shared": "noise shared between the stimuli",
}


def methods_paragraph(groups: Sequence[Group], settings: Settings) -> str:
    scales = [group.scale for group in groups if group.scale]
    sentences = [*_model(groups, settings), *_checks(scales, settings), *_further(groups, settings)]
    return " ".join(sentences)


def _model(groups: Sequence[Group], settings: Settings) -> Iterator[str]:
    fits = [fitted.fit for g in groups for fitted in (g.scale, g.function) if fitted]
    trials = sum(int(group.fullest.pooled.tests.trials.sum()) for group in groups)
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
    if any(group.fullest.uncertainty.individuals for group in groups):
        yield (
            "To allow for repeated trials, intervals were widened to match a sandwich estimate of "
            "variance clustered by individual, with Student's t, and chi-square statistics were "
            "divided by the mean design effect."
        )
    else:
        yield "Trials were treated as independent."


def _checks(scales: Sequence[Scale], settings: Settings) -> Iterator[str]:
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


def _further(groups: Sequence[Group], settings: Settings) -> Iterator[str]:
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
    if len(groups) > 1:
        overall = "likelihood-ratio tests and " if all(group.scale for group in groups) else ""
        yield (
            f"The {len(groups):,} groups were fitted separately and compared by {overall}Wald "
            "tests, with Holm's correction for pairwise comparisons."
        )
