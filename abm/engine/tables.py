"""Animals as tables: their state at the end, and their lives action by action.

Streams depend only on the seed and the index, so these are simulated afresh on request.
"""

import numpy as np
import pandas as pd

from abm.compiler.records import GENES
from abm.engine.animal import Animal, Rows, field_names
from abm.engine.population import Population
from abm.engine.setup import Setup
from abm.errors import InputError

MOST_ROWS = 20_000_000  # about 2 GB


def as_table(rows: Rows, kind: type[Animal]) -> pd.DataFrame:
    """One row an animal, indexed by her place in the population."""
    names = (name for name in field_names(kind) if name != "index")
    fields = {n: rows[GENES][n.partition(".")[2]] if "." in n else rows[n] for n in names}
    data = {name: list(field) if field.ndim > 1 else field for name, field in fields.items()}
    return pd.DataFrame(data, index=pd.Index(rows["index"], name="agent"))


def final_state(setup: Setup, seed: int, replicate: int, members: range) -> Population:
    """A population that holds these members, at the end of its run."""
    population = _born(setup, seed, replicate, members)
    population.live()
    return population


def generations(setup: Setup, seed: int, replicate: int) -> pd.DataFrame:
    """One replicate's outcomes at the end of each season."""
    if not setup.design.generations:
        raise InputError(f"model {setup.model.name} has only one generation")
    population, rows = _born(setup, seed, replicate, range(1)), []
    while not population.has_died_out:
        population.live_season()
        rows.append({k: v.value for k, v in setup.estimates(population.measure()).items()})
        if population.is_last_season:
            break
        population.breed()
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="generation"))
    return table.drop(columns="extinct")


def history(setup: Setup, seed: int, replicate: int, members: range) -> pd.DataFrame:
    """These members after each of their actions; `time` is when the action began."""
    population = _born(setup, seed, replicate, members)
    population.reach_last_season()
    rows, states, size = population.animals, [], 0
    born = rows["clock"][np.isin(rows["index"], members)]
    for state in population.season.watch(members):
        states.append(state)
        size += len(state)
        _check_size(size)
    # Joined as bytes: NumPy takes 20 µs to compare each pair of structured types.
    rows = np.frombuffer(b"".join(state.tobytes() for state in states), population.animals.dtype)
    rows = rows[np.argsort(rows["index"], kind="stable")]
    began = np.where(
        rows["actions"] == 1, born[rows["index"] - members.start], np.roll(rows["clock"], 1)
    )
    table = as_table(rows, setup.kind)
    table.insert(0, "time", began)
    return table.rename(columns={"actions": "action"}).set_index("action", append=True)


def _born(setup: Setup, seed: int, replicate: int, members: range) -> Population:
    design = setup.design
    if not 0 <= replicate < design.replicates:
        raise InputError(f"replicate must be from 0 to {design.replicates - 1}, got {replicate}")
    if members.step != 1 or not 0 <= members.start < members.stop <= design.count:
        asked = members.start if len(members) == 1 else members
        raise InputError(f"agents are numbered 0 to {design.count - 1:,} in a row, got {asked}")
    _check_size(len(members))
    return Population(setup, seed, replicate, None if design.is_held_whole else members)


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"a table holds at most {MOST_ROWS:,} rows; ask for fewer agents")
