"""Animals with a place, and the Mesa space that holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent

from abm.compiler.records import unwritable
from abm.engine.animal import Animal, Rows
from abm.errors import InputError


class SpatialAnimal(Animal):
    """An animal at (`x`, `y`) in `model.space`, whose size the design gives. Rules may move her."""

    x: float
    y: float

    get_neighbors_in_radius = ContinuousSpaceAgent.get_neighbors_in_radius
    get_nearest_neighbors = ContinuousSpaceAgent.get_nearest_neighbors

    @property
    def space(self) -> ContinuousSpace:
        if (space := getattr(self.model, "space", None)) is None:
            raise InputError("this model has no space; give its Design space=(width, height)")
        return space

    @property
    def position(self) -> Rows:
        """Her place. Setting it moves her, for the rules too."""
        return unwritable(np.array([self.x, self.y]))  # a change to this copy would not move her

    @position.setter
    def position(self, place: Any) -> None:
        if not self.space.in_bounds(place):
            raise InputError(f"the point {tuple(place)} is outside the model's space")
        self.x, self.y = place
        self.model._positions.update()

    pos = property(lambda self: self.position, lambda self, _: None)  # as Mesa's plots read it

    def remove(self) -> None:
        self.model._positions.remove(self)
        super().remove()


class Positions:
    """Keeps a Mesa space in step with the animals' rows. It is filled only if someone asks."""

    def __init__(self, model: Any, groups: Sequence[Sequence[Animal]]) -> None:
        self._model, self._space = model, None
        self._groups = [group for group in groups if group and isinstance(group[0], SpatialAnimal)]
        self._present = [np.ones(len(group), bool) for group in self._groups]

    @property
    def space(self) -> ContinuousSpace:
        if self._space is None:
            sides = [[0, side] for side in self._model.setup.design.space]
            room = sum(map(len, self._groups))
            self._space = space = ContinuousSpace(sides, random=self._model.random, n_agents=room)
            for group, present in zip(self._groups, self._present, strict=True):
                for row in np.flatnonzero(present).tolist():
                    space._add_agent(group[row])
        self.update()
        return self._space

    def update(self) -> None:
        first = 0
        for group, present in zip(self._groups, self._present, strict=True):
            if self._space is not None and (count := present.sum()):
                places = self._space.agent_positions[first : first + count]
                places[:, 0], places[:, 1] = (group[0]._rows[axis][present] for axis in "xy")
                first += count

    def remove(self, animal: SpatialAnimal) -> None:
        for group, present in zip(self._groups, self._present, strict=True):
            if group[0]._rows is animal._rows and present[animal._row]:
                present[animal._row] = False
                if self._space is not None:
                    self._space._remove_agent(animal)
