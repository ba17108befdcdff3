"""Animals as tables: their state at the end, and their lives action by action.

Streams depend only on the seed and the index, so these are simulated afresh on request.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from abm.engine.animal import MOST_ACTIONS, Animal, Rows, columns
from abm.engine.population import Population
from abm.engine.setup import Setup
from abm.errors import InputError

MOST_ROWS = 20_000_000  # about 2 GB


def as_table(rows: Rows, kind: type[Animal]) -> pd.DataFrame:
    """One row an animal, indexed by her place in the population."""
    names = [name for name in columns(kind) if name != "index"]
    data = {name: list(rows[name]) if rows[name].ndim > 1 else rows[name] for name in names}
    return pd.DataFrame(data, index=pd.Index(rows["index"], name="agent"))


def final_state(setup: Setup, seed: int, replicate: int, members: range) -> Population:
    """A population that holds these members, at the end of its run."""
    population = _born(setup, seed, replicate, members)
    population.live()
    return population


def history(setup: Setup, seed: int, replicate: int, members: range) -> pd.DataFrame:
    """These members after each of their actions; `time` is when the action began."""
    population = _born(setup, seed, replicate, members)
    rows, states, size = population.animals, [], 0
    born = rows["clock"][np.isin(rows["index"], members)]
    for state in _in_turn(population, members) if setup.design.coupled else _abreast(population):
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


def _in_turn(population: Population, members: range) -> Iterator[Rows]:
    """Each of these members of a finite pool, as she acts."""
    for row in population.turns(members):
        if row >= 0:
            yield population.animals[row : row + 1].copy()


def _abreast(population: Population) -> Iterator[Rows]:
    """All who are still going, after one more action each."""
    rows, end = population.animals, population.design.max_time
    while (going := ~rows["done"] & (rows["clock"] < end) & (rows["actions"] < MOST_ACTIONS)).any():
        population.animals = rows = rows[going]
        population.act_alone(range(len(rows)), end, each=1)
        yield rows


def _born(setup: Setup, seed: int, replicate: int, members: range) -> Population:
    design = setup.design
    if not 0 <= replicate < design.pools:
        raise InputError(f"replicate must be from 0 to {design.pools - 1}, got {replicate}")
    if members.step != 1 or not 0 <= members.start < members.stop <= design.count:
        asked = members.start if len(members) == 1 else members
        raise InputError(f"agents are numbered 0 to {design.count - 1:,} in a row, got {asked}")
    _check_size(len(members))
    return Population(setup, seed, replicate, None if design.coupled else members)


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"a table holds at most {MOST_ROWS:,} rows; ask for fewer agents")
