"""The Mesa path: an ordinary model whose agents are views on the rows that `simulate` runs."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar

import mesa
import numpy as np

from abm.compiler.sources import is_built_in
from abm.engine import kernels
from abm.engine.animal import MOST_ACTIONS, Animal
from abm.engine.collector import Collector
from abm.engine.design import Design
from abm.engine.outcomes import Estimate
from abm.engine.parameters import Parameters
from abm.engine.population import Population, check_that_it_ends
from abm.engine.rulebook import Rulebook
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.engine.stepper import Stepper
from abm.errors import InputError

World = TypeVar("World", bound=Parameters)

MOST_AGENTS = 2_000_000  # about 1 GB of Python objects


class Model(mesa.Model, Generic[World]):  # type: ignore[misc]
    """A Mesa model, given by its `name`, its parameters, its rules and its `design`.

    It takes the parameters as keywords and the seed as `rng`. `record_every=1` makes the
    DataCollector record the agents at every step, and `debug=True` runs rules as plain Python.
    To write `step()` yourself, subclass the model's animal and set `agent_class` to it.
    """

    name: ClassVar[str]
    world_class: ClassVar[type[Parameters]]
    rulebook: ClassVar[Rulebook | None] = None
    agent_class: ClassVar[type[Animal] | None] = None

    _call: tuple[tuple[Any, ...], dict[str, Any]]
    _replicate_of: tuple[int, int] | None = None

    @staticmethod
    def design(world: World) -> Design:
        """Who lives in this world, what they do and what is measured."""
        raise NotImplementedError

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model: Self = super().__new__(cls)
        model._call = args, kwargs  # so that a subclass with its own __init__ can be replicated
        return model

    def __init__(
        self, *, rng: Any = None, record_every: int | None = None, debug: bool = False,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        kwargs.pop("scenario", None)  # SolaraViz sends an empty one at each reset
        self.setup = Setup(type(self), kwargs)
        self.seed, replicate = self._replicate_of or (choose_seed(rng), 0)
        super().__init__(rng=[self.seed, replicate] if replicate else self.seed)
        design = self.setup.design
        if (size := design.count + design.partners.count) > MOST_AGENTS:
            raise InputError(
                f"a Mesa model holds at most {MOST_AGENTS:,} agents, got {size:,}; "
                "the compiled engine takes more"
            )
        if not debug and not self.own_python(self.setup):
            check_that_it_ends(self.setup)
        self.ticks = 0
        self.population = population = Population(self.setup, self.seed, replicate)
        rows, others = population.animals, population.partners
        self.animals = [self.setup.kind(self, rows, row) for row in range(len(rows))]
        self.partners = [design.partners.kind(self, others, row) for row in range(len(others))]
        self.stepper = Stepper(population, self.partners, debug)
        self._waiting = np.arange(len(rows))
        self._outcomes: dict[str, Estimate] | None = None
        self.datacollector = Collector(self, record_every)

    def __getattr__(self, name: str) -> Any:
        if "setup" in vars(self) and name in self.setup.names:
            return getattr(self.setup.world, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        is_new = name not in vars(self) and not hasattr(type(self), name)
        is_parameter = is_new and "datacollector" in vars(self) and name in self.setup.names
        if is_parameter and not np.array_equal(value, getattr(self, name)):
            raise InputError(f"{name} is fixed once a model is made; make one with {name}={value}")
        super().__setattr__(name, value)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter in force, defaults included."""
        return self.setup.parameters

    @property
    def world(self) -> World:
        """The parameters and what is derived from them, as rules see them."""
        world: World = self.population.worlds.view(np.recarray)[0]
        return world

    @property
    def clock(self) -> float:
        """The time, in the model's own unit."""
        return self.ticks * self.setup.design.tick

    @property
    def outcomes(self) -> dict[str, Estimate]:
        """The outcomes of this population so far."""
        if self._outcomes:
            return self._outcomes
        self.population.end_lives(self.setup.design.max_time if self.running else -np.inf)
        return self.setup.estimates(self.population.tally())

    def step(self) -> None:
        """Let one tick pass, stepping each animal whose next action falls within it."""
        if not self.running:
            return
        self.ticks += 1
        design = self.setup.design
        self.stepper.until = until = min(self.clock, design.max_time)
        self.stepper.each = 1 if design.coupled else MOST_ACTIONS
        more = self._take_turns(until) if design.coupled else self._step_those_due(until)
        self.stepper.by_hand()
        self.running: bool = more and self.clock < design.max_time
        self.population.catch_up(self.clock if self.running else None)
        self._outcomes = self.outcomes  # measured once for all the reporters
        self.datacollector.collect(self)
        self._outcomes = None

    def _step_those_due(self, until: float) -> bool:
        rows, end = self.population.animals, self.setup.design.max_time
        due = np.empty_like(self._waiting)
        find_due = self.setup.kernel(kernels.find_due, rows, self._waiting, due, 0.0, 0.0)
        waiting, count = find_due(rows, self._waiting, due, until, end)
        animals = self.animals
        for row in due[:count].tolist():
            animals[row].step()
        if count == waiting:  # only then can this have been the last step
            waiting, _ = find_due(rows, self._waiting[:waiting], due, until, end)
        self._waiting = self._waiting[:waiting]
        return bool(waiting)

    def _take_turns(self, until: float) -> bool:
        (queue, lots), rows, animals = self.population.queue, self.population.animals, self.animals
        next_turn = self.setup.kernel(kernels.next_turn, rows, queue, lots, until)
        row = queue["row"][0] if queue["time"][0] < until else -1
        while row >= 0:
            animals[row].step()
            row = next_turn(rows, queue, lots, until)
        return bool(queue["time"][0] < self.setup.design.max_time)

    def replicate(self, number: int) -> Self:
        """A new model like this one at its start, as another replicate of the same seed."""
        args, kwargs = self._call
        twin = type(self).__new__(type(self), *args, **kwargs)
        twin._replicate_of = self.seed, number
        type(self).__init__(twin, *args, **kwargs)
        return twin

    @classmethod
    def own_python(cls, setup: Setup) -> str | None:
        """The name of a user's `step` or `__init__`, which only the Mesa path can run."""
        animals = setup.kind, setup.design.partners.kind
        methods = [setup.kind.step, cls.step, cls.__init__, *(kind.__init__ for kind in animals)]
        return next((f"{m.__qualname__}()" for m in methods if not is_built_in(m)), None)

    @classmethod
    def applicable(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """These parameter values, less the strategy parameters that their rule does not use."""
        unused = cls.rulebook.unused(cls.rulebook.choose(values)) if cls.rulebook else set()
        return {name: value for name, value in values.items() if name not in unused}
