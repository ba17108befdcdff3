"""Association times in words: the answer, the sections of the printout, and the methods."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from abm.version import __version__
from analysis.formatting import counted, in_a_row
from analysis.preferences.scale import LEVEL
from analysis.preferences.shares import ShareFit, ShareGroup
from experiments.fitting import answer
from experiments.fitting.effects import kinds_in_words
from experiments.fitting.sections import Section, between_groups, effect_sections
from experiments.fitting.words import SIDES_UNTOLD, p_text


def share_of(group: ShareGroup) -> str:
    """What the predictors act on."""
    return f"the share of time with {group.stimuli[0]}"


def times_answer(fit: ShareFit) -> str:
    """What the trials show, in a sentence, and then whatever qualifies it."""
    groups, first = fit.groups, fit.groups[0]
    if len(groups) == 1:
        found = [_finding(first)]
        if first.predictors:
            depends = answer.depends(share_of(first), first.predictors, first)
            found = [depends, f"on average, {found[0]}"]
    else:
        found = [answer.between(fit.group_tests)] if len(fit.group_tests) else []
        if len(first.tests):
            tests = {group.name: group.tests for group in groups}
            found.append(answer.depends_by_group("the share of time", tests))
        level = answer.level_among(groups)
        each = answer.by_group({group.name: _brief(group, level) for group in groups})
        found.append("on average, " * bool(first.predictors) + each)
    biased = {group.name: list(_favoured_sides(group)) for group in groups}
    caveats = list(answer.side_caveat(biased))
    if len(groups) > 1 and any(group.shares["p_value"].isna().any() for group in groups):
        caveats.append("some shares do not vary at all, and so cannot be tested")
    return answer.sentences(found, caveats)


def _favoured_sides(group: ShareGroup) -> Iterator[str]:
    for row in group.side_bias.query("p_value < @LEVEL").itertuples():
        if row.estimate > 0:
            yield f"{row.side!r} ({p_text(row.p_value)})"
        elif group.sides and len(group.stimuli) == 2:
            yield f"{group.sides[1]!r} ({p_text(row.p_value)})"


def _finding(group: ShareGroup) -> str:
    shares = group.shares
    best = shares.loc[shares["estimate"].idxmax()]
    if len(shares) == 2 and not best["p_value"] < LEVEL:
        best = shares.iloc[0]
    name, share = best["stimulus"], f"{best['estimate']:.1%}"
    if np.isnan(best["p_value"]):
        return f"every animal spent {share} of the time with {name}, so no test can be made"
    p_value = best.get("p_holm", best["p_value"])
    figures = f"95% interval {best['low']:.1%} to {best['high']:.1%}, {p_text(p_value)}"
    if len(shares) == 2:
        other = next(stimulus for stimulus in group.stimuli if stimulus != name)
        if p_value < LEVEL:
            return f"animals spent more time with {name} than with {other}: {share} ({figures})"
        return (
            f"the trials do not show a preference between {name} and {other}: animals spent "
            f"{share} of their time with {name} ({figures})"
        )
    if (shares["p_holm"] < LEVEL).any():
        return f"animals {_brief(group)}, and most with {name}: {share} ({figures})"
    return (
        f"the trials do not show that animals divide their time unevenly among {len(shares)} "
        f"stimuli: {name} had most, {share} ({figures})"
    )


def _brief(group: ShareGroup, level: float = LEVEL) -> str | None:
    """What one group clearly did, if anything."""
    shares = group.shares
    clear = shares[shares.get("p_holm", shares["p_value"]) < level]
    more = clear["estimate"] > group.even
    if len(clear) and len(shares) == 2:
        return f"spent more time with {clear['stimulus'][more].iloc[0]}"
    parts = [
        f"{word} than an even share of time with {answer.some(names.tolist())}"
        for word, names in (("more", clear["stimulus"][more]), ("less", clear["stimulus"][~more]))
        if len(names)
    ]
    return f"spent {in_a_row(parts)}" if parts else None


def times_sections(fit: ShareFit) -> list[Section]:
    """The results in reading order."""
    sections = []
    for group in fit.groups:
        name = group.name if len(fit.groups) > 1 else None
        sections += [replace(section, group=name) for section in _group_sections(group)]
    if (sd := fit.individual_sd) is not None:
        finding = f"Animals differ in their own mean share with an SD of {sd:.3f}."
        if not sd:
            finding = "Animals differ no more than one animal's trials do, so their SD is put at 0."
        sections.append(Section("Individuals", findings=[finding]))
    return sections + between_groups(fit.group_tests, fit.group_differences, ratio="F")


def _group_sections(group: ShareGroup) -> Iterator[Section]:
    lead = "The mean share of a trial's time, with its 95% interval. P is for an even share."
    if group.predictors:
        lead += " The predictors are at their averages."
    trials, animals = len(group.times), len(group.animals)
    counts = f"{counted(trials, 'trial')}, each taken as a different animal's."
    if animals < trials:
        counts = f"{counted(trials, 'trial')} of {animals:,} animals, who count alike."
    warnings = []
    if group.shares["p_value"].isna().any():
        warnings.append("Some shares do not vary at all, so they have no interval and no P.")
    table = group.shares.rename(columns={"estimate": "share"})
    yield Section("Share of time", lead, table, [counts], warnings)
    if group.predictors:
        yield from effect_sections(
            group.effects,
            group.tests.rename(columns={"statistic": "F"}),
            group.predictors,
            f"The change in {share_of(group)}",
        )
    if group.sides:
        yield _side_section(group)


def _side_section(group: ShareGroup) -> Section:
    balanced = group.share_with_sides_balanced
    if balanced is None:
        return Section("Side bias", findings=[SIDES_UNTOLD])
    lead = "The share of time that a stimulus gains by standing on this side."
    finding = f"With the sides balanced, {share_of(group)} is {balanced.estimate:.3f}"
    if not np.isnan(balanced.p_value):
        finding += f" ({balanced.low:.3f} to {balanced.high:.3f}, {p_text(balanced.p_value)})"
    return Section("Side bias", lead, group.side_bias, [f"{finding}."])


def times_methods(fit: ShareFit) -> str:
    """A paragraph for a paper's methods."""
    return " ".join(_methods(fit))


def _methods(fit: ShareFit) -> Iterator[str]:
    groups, predictors = fit.groups, fit.groups[0].predictors
    yield (
        f"We analysed association times in {sum(len(g.times) for g in groups):,} trials with "
        f"matechoice {__version__} and statsmodels. The response was the share of each trial's "
        "summed association time that was spent with a stimulus, untransformed."
    )
    if predictors:
        terms = " + ".join(term.name for term in predictors.terms)
        yield f"It was fitted by a linear model with the terms {terms}, each with a type II F test."
        yield kinds_in_words(predictors)
        yield "A t test compared the share at the predictors' averages with an even one."
    else:
        yield "Its mean was compared with an even share by a two-sided, one-sample t test."
    if any(len(group.stimuli) > 2 for group in groups):
        yield "P values were adjusted for the number of stimuli by Holm's method."
    if any(len(group.side_bias) for group in groups):
        yield "Side bias was tested by adding the side of the stimulus to the model."
    if len(groups) > 1:
        yield f"The {len(groups):,} groups were fitted separately."
    if len(fit.group_tests):
        yield (
            "They were compared by F tests in one linear model of them all, with Holm's correction "
            "for pairwise comparisons."
        )
    if not fit.repeated:
        yield "Trials were treated as independent."
        return
    yield (
        "Each animal's trials in one condition were averaged, and all animals were given the same "
        "weight."
    )
    if fit.paired:
        yield (
            "Where animals met several conditions, standard errors were cluster-robust by animal "
            "(CR2), with Satterthwaite's degrees of freedom (Pustejovsky & Tipton 2018), which "
            "allows animals to differ in every effect."
        )
    if fit.individual_sd is not None:
        yield "The SD between animals was estimated by the method of moments."
