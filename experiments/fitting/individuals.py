"""What a fit of repeated trials says about its individuals, in words and as a table."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from analysis.formatting import in_a_row
from analysis.preferences.groups import GroupFit
from analysis.preferences.individuals import Variation
from experiments.fitting.effects import effect_name

FEW_INDIVIDUALS = 10


def findings(variation: Variation) -> Iterator[str]:
    """How much the animals differ."""
    animals = f"The {variation.individuals:,} animals"
    if variation.unbounded:
        return
    if variation.sd is None:
        yield f"{animals} repeated too little to show how much they differ in {variation.deviates}."
    elif variation.sd == 0:
        yield f"{animals} differ in {variation.deviates} no more than by chance, so the SD is 0."
    else:
        yield (
            f"{animals} differ in {variation.deviates} with an SD of {variation.sd:.3f} noise SDs. "
            "The estimates are a typical individual's."
        )
    others = {f"the effect of {effect_name(t)}": sd for t, sd in variation.effect_sds.items()}
    if variation.threshold_sd is not None and variation.deviates == "the lead":
        others = {"the threshold": variation.threshold_sd} | others
    if others:
        sds = [f"{sd:.3g} for {name}" for name, sd in others.items()]
        yield f"The SD between animals is {in_a_row(sds)}."


def warnings(groups: Sequence[GroupFit]) -> Iterator[str]:
    """Where the trials say too little about individuals."""
    variation = groups[0].variation
    if variation is None:
        yield (
            "There are too few animals to compare, so their trials were taken as independent: the "
            "results hold for these animals, and say nothing of others."
        )
    elif variation.unbounded:
        yield (
            f"The {variation.individuals:,} animals were each so consistent that the SD between "
            "them has no finite estimate. No animal is typical, so the estimates describe one "
            "choice by an animal picked at random, and repeats add little or nothing."
        )
    elif variation.individuals < FEW_INDIVIDUALS:
        yield (
            f"With only {variation.individuals} animals, how much they differ is poorly known, and "
            "so is the size of a typical individual's preference."
        )


def methods(groups: Sequence[GroupFit]) -> Iterator[str]:
    """How individuals were fitted."""
    variation = groups[0].variation
    if variation is None:
        yield "Trials were treated as independent."
        return
    own = {
        "preference for each stimulus": variation.preference_sd,
        "threshold": variation.threshold_sd,
    }
    deviations = [name for name, sd in own.items() if sd is not None]
    deviations += [f"effect of {effect_name(term)}" for term in variation.effect_sds]
    if deviations:
        yield (
            f"Each of {variation.individuals:,} individuals had a lasting normal deviation in its "
            f"{in_a_row(deviations)}, integrated out {variation.integration}."
        )
        if variation.unbounded:
            yield "Their SD was unbounded, so estimates are for an animal picked at random."
        else:
            shared = ", and the groups share the SDs between individuals" * (len(groups) > 1)
            yield f"Estimates are those of a typical individual{shared}."
    yield (
        "To allow for the number of individuals, tests and intervals were referred to F with "
        f"{variation.df:.4g} denominator degrees of freedom."
    )


def own_shares(groups: Sequence[GroupFit]) -> tuple[pd.DataFrame, str]:
    """Each animal's trials and share in each group, and what the share is of."""
    names = groups[0].trials["stimulus_a"].cat.categories
    lone = all(group.main_fit.pooled.rows.sizes.max() == 1 for group in groups)
    pair = len(names) == 2 and all(group.scale for group in groups)
    tables = {}
    for group in groups:
        fitted = group.scale if pair and group.scale else group.main_fit
        rows = fitted.pooled.rows
        if lone:
            counted, total = rows.chosen[:, 0], rows.trials
        else:
            chosen = rows.chosen * (rows.sizes > 1)[:, None]
            if pair:
                wanted = np.array([*rows.stimuli, ""], object)[rows.offered] == str(names[0])
            else:
                chances = np.nan_to_num(fitted.fit.chances[fitted.pooled.test, :-1])
                wanted = chances.argmax(axis=1)[:, None] == np.arange(chances.shape[1])
            counted, total = (chosen * wanted).sum(axis=1), chosen.sum(axis=1)
        sums = pd.DataFrame({"trials": total.astype(int), "share": counted})
        sums = (
            sums.groupby(group.trials["individual"].array, observed=True).sum().query("trials > 0")
        )
        tables[group.name] = sums.assign(share=sums["share"] / sums["trials"])
    table = pd.concat(tables, names=["group", "individual"]).reset_index()
    if lone:
        return table, "Share of trials with a response"
    return table, f"Share of choices for {names[0] if pair else 'the better stimulus of each test'}"
