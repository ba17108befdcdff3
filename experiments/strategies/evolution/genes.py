"""A population's heritable strategies, and how they mutate."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from abm.engine.rulebook import Span
from abm.engine.setup import Setup
from abm.engine.world import world_record
from abm.errors import InputError
from analysis.arrays import Floats

# A mutation's size, as a share of the trait's scale, is even on a log scale between these. Large
# ones cross the plateaus of payoff on which small ones stall, and small ones finish the climb.
SMALLEST, LARGEST = 0.003, 0.5


class Genes:
    """One row of trait `values` for each animal, and the world that her rule reads with them."""

    def __init__(self, setup: Setup, traits: Mapping[str, Span], scales: Mapping[str, float]):
        self._ancestor, self._traits = setup.world, traits
        self._scales = [scales.get(name, span.high - span.low) for name, span in traits.items()]
        ancestral = [float(getattr(setup.world, name)) for name in traits]
        self.values = np.tile(ancestral, (setup.design.count, 1))
        self.worlds = np.repeat(setup.record, setup.design.count)

    def strategy(self, values: Floats) -> dict[str, float]:
        """Trait values as parameters, kept within their limits."""
        spans = self._traits.items()
        return {
            name: min(max(round(value) if span.whole else value, span.least), span.most)
            for (name, span), value in zip(spans, values.tolist(), strict=True)
        }

    def inherit(self, parents: NDArray[np.intp]) -> None:
        """Replace each animal with a copy of this parent."""
        self.values, self.worlds = self.values[parents], self.worlds.take(parents)

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Shift every trait of a few animals. A mutation to an impossible strategy is dropped."""
        mutants = np.flatnonzero(rng.random(len(self.values)) < rate)
        sizes = np.exp(rng.uniform(np.log(SMALLEST), np.log(LARGEST), (len(mutants), 1)))
        steps = sizes * self._scales * rng.standard_normal((len(mutants), len(self._scales)))
        for row, step in zip(mutants, steps, strict=True):
            strategy = self.strategy(self.values[row] + step)
            try:
                self.worlds[row] = world_record(self._ancestor.replace(**strategy))[0]
            except InputError:
                continue
            self.values[row] = list(strategy.values())
