"""`--traits`: what was measured of the stimuli."""

import numpy as np

from abm.engine.errors import InputError
from analysis.trials import flags
from analysis.trials.cells import Floats, Integers
from analysis.trials.numbers import measurements
from analysis.trials.pairing import gathered
from analysis.trials.sheet import Sheet
from analysis.trials.stimuli import packed
from analysis.trials.trials import Trait

TAKEN = ("group", "individual", "latency", "row", *flags.OWN_LAYOUT)


def read_traits(sheet: Sheet, offered: Integers) -> dict[Trait, Floats]:
    """Each trait's values, rows by measured sides. A row that lacks one is left out."""
    found: dict[Trait, Floats] = {}
    seen: list[str] = []
    for name in flags.names(sheet.options.traits, sheet.names):
        check_sides(offered)
        parts = [name] if sheet.find(name) else name.split(":", 1)
        columns = [sheet.column(part) for part in parts]
        labels = [f"{c.name} (trait)" if c.name in TAKEN else c.name for c in columns]
        seen += labels
        if len(set(seen)) < len(seen):
            raise InputError(f"--traits names a column twice, in {name!r}")
        if len(columns) > offered.shape[1]:
            raise InputError(f"--traits {name} is for two stimuli, and each row names one")
        trait = Trait(":".join(column.name for column in columns), *labels)
        values = np.column_stack([measurements(sheet, column) for column in columns])
        sides = offered[:, : len(columns)]
        absent = (np.isnan(values) & (sides >= 0)).any(axis=1) | (sides < 0).all(axis=1)
        sheet.leave_out(absent, f"no value for the trait {trait.name!r}")
        found[trait] = packed(sides, np.where(sides >= 0, values, np.nan))
    return found


def paired(trait: Trait, values: Floats, members: Integers) -> tuple[Trait, Floats]:
    """A trait that each row of a trial gives for its own stimulus, as one of both stimuli."""
    check_sides(members)
    second = f"{trait.of_a} (b)" if members.shape[1] == 2 else None
    return Trait(trait.name, trait.of_a, second), gathered(values[:, 0], members, np.nan)


def check_sides(offered: Integers) -> None:
    if offered.shape[1] > 2:
        raise InputError(f"--traits takes trials of one or two stimuli, got {offered.shape[1]}")
