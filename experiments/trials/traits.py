"""`--traits`: what was measured of the stimuli."""

from string import ascii_lowercase

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags
from experiments.trials.numbers import measurements
from experiments.trials.pairing import gathered
from experiments.trials.sheet import Sheet
from experiments.trials.stimuli import packed
from experiments.trials.trials import Trait

TAKEN = ("group", "individual", "latency", "row", *flags.OWN_LAYOUT)


def read_traits(sheet: Sheet, offered: Integers) -> dict[Trait, Floats]:
    """Each trait's values, rows by measured sides. A row that lacks one is left out."""
    found: dict[Trait, Floats] = {}
    seen: list[str] = []
    for name in flags.names(sheet.options.traits, sheet.names):
        parts = [name] if sheet.find(name) else name.split(":")
        columns = [sheet.column(part) for part in parts]
        labels = [f"{c.name} (trait)" if c.name in TAKEN else c.name for c in columns]
        seen += labels
        if len(set(seen)) < len(seen):
            raise InputError(f"--traits names a column twice, in {name!r}")
        if len(columns) > offered.shape[1]:
            raise InputError(
                f"--traits {name} is for {len(columns)} stimuli, "
                f"and each row names {offered.shape[1]}"
            )
        trait = Trait(":".join(column.name for column in columns), tuple(labels))
        values = np.column_stack([measurements(sheet, column) for column in columns])
        sides = offered[:, : len(columns)]
        absent = (np.isnan(values) & (sides >= 0)).any(axis=1) | (sides < 0).all(axis=1)
        sheet.leave_out(np.asarray(absent), f"no value for the trait {trait.name!r}")
        unmeasured = np.full((len(values), offered.shape[1] - len(columns)), np.nan)
        by_side = np.where(offered >= 0, np.hstack([values, unmeasured]), np.nan)
        found[trait] = packed(offered, by_side)[:, : len(columns)]
    return found


def paired(trait: Trait, values: Floats, members: Integers) -> tuple[Trait, Floats]:
    """A trait that each row of a trial gives for its own stimulus, as one of all its stimuli."""
    (first,) = trait.columns
    others = (f"{first} ({letter})" for letter in ascii_lowercase[1 : members.shape[1]])
    return Trait(trait.name, (first, *others)), gathered(values[:, 0], members, np.nan)
