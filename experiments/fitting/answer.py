"""The sentence that opens a fit's printout and report, and what must be said beside it.

It states a preference or an effect only where a test shows one, and never that there is none.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.arrays import Floats
from analysis.formatting import in_a_row
from analysis.preferences.group_part import GroupPart
from analysis.preferences.groups import GroupFit, holm
from analysis.preferences.predictors import Predictors, Term
from analysis.preferences.scale import LEVEL, Scale
from analysis.preferences.shares import ShareGroup
from analysis.preferences.traits import PreferenceFunction
from experiments.fitting.effects import at_baseline, direction, effect_name, quantity_name
from experiments.fitting.words import p_text, pace, percent

NAMED = 4  # names or findings in one list, beyond which they are counted


def choices_answer(
    groups: Sequence[GroupFit], group_tests: pd.DataFrame, predictors: Predictors | None
) -> str:
    """What the choices show, in a sentence, and then whatever qualifies it."""
    found = (
        _one_group(groups[0], predictors)
        if len(groups) == 1
        else _several(groups, group_tests, predictors)
    )
    biased = {g.name: list(_favoured_sides(g.side_bias)) for g in groups}
    return sentences(found, [*_caveats(groups), *side_caveat(biased)])


def sentences(clauses: Iterable[str], caveats: Iterable[str]) -> str:
    """The clauses as one sentence, and the caveats as another. Each starts with a word of ours."""
    answer, caution = "; ".join(clauses), "; ".join(caveats)
    return f"{answer[0].upper()}{answer[1:]}." + f" Caution: {caution}." * bool(caution)


def some(names: Sequence[str], word: str = "and") -> str:
    """A list of names, of which only the first few are given."""
    shown = (
        [*names[: NAMED - 1], f"{len(names) - NAMED + 1:,} more"] if len(names) > NAMED else names
    )
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _one_group(group: GroupFit, predictors: Predictors | None) -> Iterator[str]:
    if predictors and isinstance(fit := group.main_fit.fit, GroupPart):
        yield depends(_acted_on(group), predictors, fit)
    if group.function:
        yield _traits(group.function)
    elif group.scale:
        where = f"{at_baseline(predictors)}, " if predictors else ""
        yield where + _stimuli(group.scale, group)
    for row in group.latency.dropna().itertuples() if group.latency is not None else ():
        slow = "harder choices" if row.tests == "choice" else "responses to weaker stimuli"
        yield f"{slow} were {pace(row)} ({p_text(row.p_value)})"


def _several(
    groups: Sequence[GroupFit], tests: pd.DataFrame, predictors: Predictors | None
) -> Iterator[str]:
    first = groups[0]
    if len(tests):
        anchored = first.scale and first.scale.reference is None
        words = {
            "preferences": "how they respond" if anchored else "their preferences",
            "relative preferences": "which stimuli they favour",
        }
        yield (f"{at_baseline(predictors)}, " if predictors else "") + between(tests, words)
    if first.acts_on:
        what = "the preference" if "lead" in first.acts_on else first.acts_on
        yield depends_by_group(what, {group.name: group.tests for group in groups})
    elif first.function:
        slopes = {
            g.name: g.function.slopes.rename(columns={"trait": "term"})
            for g in groups
            if g.function
        }
        yield depends_by_group("preference", slopes)
    elif all(g.scale and len(g.scale.tests.stimuli) == 1 for g in groups):
        rates = sorted((_responding(g.scale, g)[0, 0], g.name) for g in groups if g.scale)
        (least, last), (most, top) = rates[0], rates[-1]
        yield f"responses run from {percent(least)} in {last} to {percent(most)} in {top}"
    else:
        scales = {g.name: g.scale for g in groups if g.scale and len(g.scale.tests.stimuli) > 1}
        yield by_group({name: _brief(scale, level_among(scales)) for name, scale in scales.items()})


def _acted_on(group: GroupFit) -> str:
    return str(group.acts_on).replace("the lead of", "the preference for")


def _stimuli(scale: Scale, group: GroupFit) -> str:
    names = scale.tests.stimuli
    if len(names) == 1:
        share, low, high = map(percent, _responding(scale, group)[0])
        return f"an estimated {share} respond to {names[0]} (95% interval {low} to {high})"
    return _pair(scale, group) if len(names) == 2 else _ranking(scale)


def _responding(scale: Scale, group: GroupFit) -> Floats:
    """By stimulus, the share of all animals who respond to it alone, and its interval."""
    sd = group.individual_sd or 0
    values = scale.preferences[["estimate", "low", "high"]].to_numpy(float)
    return np.asarray(ndtr(values / (np.hypot(1, sd) if np.isfinite(sd) else 1)))


def _pair(scale: Scale, group: GroupFit) -> str:
    a, b, lead, low, high, p_value = scale.differences.iloc[0]
    clear, tests = p_value < LEVEL, scale.tests
    if clear and lead < 0:
        a, b, lead, low, high = b, a, -lead, -high, -low
    figures = (
        f"lead {lead:z.2f} noise SDs, 95% interval {low:z.2f} to {high:z.2f}, {p_text(p_value)}"
    )
    if tests.sizes.max() == 1:
        rates = dict(zip(tests.stimuli, _responding(scale, group)[:, 0], strict=True))
        finding = "animals responded" if clear else "the trials do not show that animals respond"
        how = f"more to {a} than to {b}" if clear else f"differently to {a} and {b}"
        return (
            f"{finding} {how}: an estimated {percent(rates[a])} and {percent(rates[b])} ({figures})"
        )
    finding = f"the trials do not show a preference between {a} and {b}"
    if clear:
        finding = f"animals preferred {a} to {b}"
    met = np.flatnonzero((tests.sizes == 2) & (tests.offered[:, 0] != tests.offered[:, 1]))
    if len(met) and not group.acts_on:  # with predictors, fitted chances are not the baseline's
        test = met[0]
        chances = dict(zip(tests.names(test), scale.fit.chances[test], strict=False))
        finding += (
            f": {a} takes an estimated {percent(chances[a] / sum(chances.values()))} of choices"
        )
    return f"{finding} ({figures})"


def _pairwise(scale: Scale) -> pd.DataFrame:
    """Every pair of stimuli, the `better` first, with P adjusted for their number."""
    names, estimates = np.array(scale.tests.stimuli, object), scale.fit.estimates
    a, b = np.triu_indices(len(names), 1)
    gap, uncertainty = estimates[a] - estimates[b], scale.uncertainty
    p_values = np.ones((len(names), len(names)))
    p_values[a, b] = uncertainty.reference.wald_p_value(
        (gap / uncertainty.difference_errors(a, b)) ** 2
    )
    listed = np.sort(scale.pairs).T
    p_values[listed[0], listed[1]] = scale.differences["p_value"]  # some of which are more exact
    better, worse = np.where(gap > 0, [a, b], [b, a])
    adjusted = holm(np.nan_to_num(p_values[a, b], nan=1))
    return pd.DataFrame({"better": names[better], "worse": names[worse], "p_value": adjusted})


def _ranking(scale: Scale) -> str:
    pairs = _pairwise(scale)
    ranked = scale.preferences.sort_values("estimate", ascending=False, kind="stable")["stimulus"]
    top, *rest = ranked.tolist()
    clear = pairs[pairs["p_value"] < LEVEL]
    allowing = f"allowing for {len(pairs):,} comparisons"
    if clear.empty:
        return (
            f"the trials do not show that any of the {len(ranked):,} stimuli is preferred to "
            f"another (smallest {p_text(pairs['p_value'].min())}, {allowing})"
        )
    wins = clear[clear["better"] == top]
    if wins.empty:
        better, worse, p_value = clear.loc[clear["p_value"].idxmin()]
        return (
            f"of {len(ranked):,} stimuli, {top} ranks highest but not clearly so, and the clearest "
            f"preference is for {better} over {worse} ({p_text(p_value)}, {allowing})"
        )
    beaten, than = set(wins["worse"]), "more than " * bool(scale.tests.sizes.max() == 1)
    rivals = [name for name in rest if name not in beaten]
    finding = f"animals {_preferred(scale, top, [name for name in rest if name in beaten])}"
    finding += f" (largest {p_text(wins['p_value'].max())}, {allowing})"
    return f"of {len(ranked):,} stimuli, {finding}" + (
        f", but not clearly {than}to {some(rivals, 'or')}" if rivals else ""
    )


def _brief(scale: Scale, level: float) -> str | None:
    """What one group clearly did, if anything."""
    pairs = _pairwise(scale)
    clear = pairs[pairs["p_value"] < level]
    if clear.empty:
        return None
    best = clear["better"].value_counts().index[0]
    return _preferred(scale, best, clear["worse"][clear["better"] == best].tolist())


def _preferred(scale: Scale, best: str, others: Sequence[str]) -> str:
    if scale.tests.sizes.max() == 1:  # no animal had a choice
        return f"responded more to {best} than to {some(others)}"
    return f"preferred {best} to {some(others)}"


def _traits(function: PreferenceFunction) -> str:
    slopes, peaks = function.slopes.set_index("trait"), function.peaks.set_index("trait")
    found, unclear = [], {}
    lines: dict[str, list[str]] = {}
    for trait in function.traits:
        name, line = trait.name, slopes.loc[trait.name]
        bend = slopes.loc[trait.square] if trait.square in slopes.index else None
        curved = bend is not None and bend["p_value"] < LEVEL
        if curved and np.isfinite(peaks["low"][name]) and peaks["within_range"][name]:
            peak, low, high = peaks.loc[name, ["peak", "low", "high"]]
            found.append(f"peaks at {name} = {peak:.4g} (95% interval {low:.4g} to {high:.4g})")
        elif bend is not None and curved:
            way = "upwards" if bend["slope"] > 0 else "downwards, with no clear peak,"
            found.append(f"curves {way} with {name} ({p_text(bend['p_value'])})")
        elif line["p_value"] < LEVEL:
            way = "rises" if line["slope"] > 0 else "falls"
            lines.setdefault(way, []).append(f"{name} ({p_text(line['p_value'])})")
        else:
            unclear[name] = f"{name} ({p_text(line['p_value'])})"
    found += [f"{way} with {some(names)}" for way, names in lines.items()]
    if len(unclear) > 1 and (together := function.joint_p_value([*unclear])) < LEVEL:
        return f"preference {some([*found, f'changes with {_together([*unclear], together)}'])}"
    rest = some([*unclear.values()], "or") if unclear else ""
    if not found:
        return f"the trials do not show that preference changes with {rest}"
    return f"preference {some(found)}" + f", but does not clearly change with {rest}" * bool(rest)


def _together(names: Sequence[str], p_value: float) -> str:
    """For terms that hide each other, since each is tested given the rest."""
    return f"{some(names)} taken together ({p_text(p_value)}), though no one of these stands out"


def depends(what: str, predictors: Predictors, fit: GroupPart | ShareGroup) -> str:
    """Which terms of the formula a quantity clearly depends on."""
    terms = predictors.terms
    p_values = dict(zip(terms, fit.tests["p_value"], strict=True))
    clear = [term for term in terms if p_values[term] < LEVEL]
    # What depends on an interaction, or on a square, depends on the columns in it.
    unclear = [t for t in terms if not any({*t.variables} <= {*c.variables} for c in clear)]

    def named(term: Term, way: str = "") -> str:
        return f"{effect_name(term.name)} ({way}{p_text(p_values[term])})"

    found = [named(term, direction(term, terms, fit.effects)) for term in clear]
    if len(unclear) > 1 and (together := fit.test(unclear).p_value) < LEVEL:
        joint = _together([effect_name(term.name) for term in unclear], together)
        return f"{what} depends on " + (f"{some(found)}, and on " if found else "") + joint
    rest = some([named(term) for term in unclear], "or") if unclear else ""
    if not found:
        return f"the trials do not show that {what} depends on {rest}"
    return f"{what} depends on {some(found)}" + f", but not clearly on {rest}" * bool(rest)


def level_among(groups: Sized) -> float:
    """The P below which one group's finding is stated. Of many, some would pass by chance."""
    return LEVEL / len(groups) if len(groups) > NAMED else LEVEL


def _allowing(groups: Sized) -> str:
    return f"allowing for {len(groups):,} groups, " * (len(groups) > NAMED)


def depends_by_group(what: str, tests: Mapping[str, pd.DataFrame]) -> str:
    """The same for several groups, each with its own tests."""
    every = pd.concat(tests, names=["group"]).reset_index(level=0)
    passed = every[every["p_value"] < level_among(tests)]
    clear = passed.groupby("term", sort=False)["group"].agg(list)
    if clear.empty:
        terms = some([effect_name(term) for term in every["term"].unique()], "or")
        terms += ", each given the others" * (every["term"].nunique() > 1)
        return f"{_allowing(tests)}no group on its own shows that {what} depends on {terms}"

    def groups(names: list[str]) -> str:
        return some(names) if len(names) < len(tests) else "every group"

    where = [f"on {effect_name(str(term))} in {groups(names)}" for term, names in clear.items()]
    return f"{_allowing(tests)}{what} clearly depends {some(where)}"


def between(tests: pd.DataFrame, words: Mapping[str, str] = {}) -> str:
    """In what the groups clearly differ. `words` rename some of the tests."""
    found: dict[bool, list[str]] = {True: [], False: []}
    for row in tests.itertuples():
        what = words.get(str(row.differ_in), f"the {quantity_name(str(row.differ_in))}")
        found[bool(row.p_value < LEVEL)].append(f"in {what} ({p_text(row.p_value)})")
    if not found[True]:
        return f"the trials do not show that the groups differ {some(found[False], 'or')}"
    rest = f", but not clearly {some(found[False], 'or')}" if found[False] else ""
    return f"the groups differ {some(found[True])}{rest}"


def by_group(findings: Mapping[str, str | None]) -> str:
    """What the animals of each group clearly did, with like groups together."""
    alike: dict[str | None, list[str]] = {}
    for name, finding in findings.items():
        alike.setdefault(finding, []).append(name)
    unclear, allowing = alike.pop(None, []), _allowing(findings)
    if not alike:
        return f"{allowing}no group on its own shows a clear preference"
    if len(alike) > NAMED:
        count = len(findings) - len(unclear)
        return f"{allowing}{count:,} of them show a clear preference"
    parts = [f"in {some(names)}, animals {finding}" for finding, names in alike.items()]
    if unclear:
        parts.append(f"in {some(unclear)}, the trials do not show a preference")
    return allowing + "; ".join(parts)


def _favoured_sides(bias: pd.DataFrame) -> Iterator[str]:
    adjusted = holm(bias["p_value"].to_numpy(float))
    for row, p_value in zip(bias.itertuples(), adjusted, strict=True):
        if p_value < LEVEL:
            yield f"{row.side if row.estimate > 0 else row.against!r} ({p_text(row.p_value)})"


def side_caveat(favoured: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """The sides that each group clearly favoured, whichever stimulus stood there."""
    where = [
        in_a_row(sides) + f" in {name}" * (len(favoured) > 1)
        for name, sides in favoured.items()
        if sides
    ]
    if where:
        yield f"animals favoured the side {some(where)}"


def _caveats(groups: Sequence[GroupFit]) -> Iterator[str]:
    faults: dict[str, list[str]] = {}
    for group in groups:
        for fault in _faults(group):
            faults.setdefault(fault, []).append(group.name)
    for fault, names in faults.items():
        yield fault if len(names) == len(groups) else f"in {some(names)}, {fault}"


def _faults(group: GroupFit) -> Iterator[str]:
    scale, function = group.scale, group.function
    if scale and scale.goodness.verdict in ("fails", "doubtful"):
        model = scale.fit.design.model
        subject = "one scale of preference" if model == "plain" else f"the {model} model"
        subject += " with these predictors" * bool(group.acts_on)
        verb = "does not" if scale.goodness.verdict == "fails" else "may not"
        yield f"{subject} {verb} fit the trials, so this is a rough summary"
    curvature = function.curvature if function and function.shape == "linear" else None
    if curvature and curvature.p_value < LEVEL:
        yield "a curve fits the traits better than a straight line"
    if group.main_fit.fit.one_sided.any() or group.effects["one_sided"].any():
        yield "some outcome never happened, so some estimates are bounded on one side only"
    if group.individual_sd == np.inf:
        yield "each animal was so consistent that the SD between animals has no finite estimate"
    if group.main_fit.uncertainty.individuals and not group.variation:
        yield "there are too few animals to compare, so this holds only for those tested"
