"""The Mesa path: an ordinary model whose agents are views on the rows that `simulate` runs."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar

import mesa
import numpy as np

from abm.engine.animal import Animal
from abm.engine.collector import Collector
from abm.engine.design import Design
from abm.engine.outcomes import Estimate
from abm.engine.parameters import Parameters, as_docstring, as_signature, idle
from abm.engine.population import Population, check_that_it_ends
from abm.engine.rulebook import Rulebook
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.engine.space import Positions
from abm.errors import InputError

World = TypeVar("World", bound=Parameters)

MOST_AGENTS = 2_000_000  # about 1 GB of Python objects

_OPTIONS = """\
rng : int, optional
    The seed, or a NumPy generator or `SeedSequence`. Without one a fresh seed is kept as `seed`.
record_every : int, optional
    Steps between the DataCollector's records of the agents. By default it records them at the end.
debug : bool
    Whether rules run as plain Python, in which a debugger can stop.
scenario : Scenario, optional
    Mesa's way to give the parameters and the seed.
**parameters
    Those of a rule of your own."""


class Model(mesa.Model, Generic[World]):  # type: ignore[misc]
    """A Mesa model, given by its `name`, its parameters, its rules and its `design`.

    A subclass sets `name`, `world_class` and perhaps `rulebook`, and writes `design(world)`. It
    then takes its parameters as keywords. To write an agent's `step()` in plain Python, subclass
    the model's animal and set `agent_class` to it.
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

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Show the parameters in `help`, from their one declaration."""
        super().__init_subclass__(**kwargs)
        own = list(inspect.signature(cls.__init__).parameters.values())[1:]
        if cls.__init__ is Model.__init__ and hasattr(cls, "world_class"):
            declared = (p for p in as_signature(cls.world_class) if p.name not in _TAKEN)
            own = [*declared, *own[:-1], own[-1].replace(name="parameters")]
        cls.__signature__ = inspect.Signature([p.replace(annotation=p.empty) for p in own])
        if "world_class" in vars(cls) and cls.__doc__:
            summary, title, examples = inspect.cleandoc(cls.__doc__).partition("\n\nExamples\n")
            listed = f"Parameters\n----------\n{as_docstring(cls.world_class)}\n{_OPTIONS}"
            cls.__doc__ = f"{summary}\n\n{listed}{title}{examples}"

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model: Self = super().__new__(cls)
        model._call = args, kwargs  # so that a subclass with its own __init__ can be replicated
        return model

    def __init__(
        self, *, rng: Any = None, record_every: int | None = None, debug: bool = False,
        scenario: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        parameters = kwargs  # Mesa's server insists on that name
        if scenario is not None:
            parameters = self._with_scenario(scenario, parameters | {"rng": rng})
            rng = parameters.pop("rng")
        self.setup = Setup(type(self), parameters)
        self.seed, replicate = self._replicate_of or (choose_seed(rng), 0)
        super().__init__(rng=[self.seed, replicate] if replicate else self.seed)
        if scenario is not None:
            self.scenario = copy.copy(scenario)  # Mesa ties a scenario to one model
        if (size := self.setup.design.size) > MOST_AGENTS:
            raise InputError(
                f"a Mesa model holds at most {MOST_AGENTS:,} agents, got {size:,}; "
                "the compiled engine takes more"
            )
        for group in self.setup.design.groups if type(self).step is Model.step else ():
            if not group.act and group.kind.step is not Animal.step:
                raise InputError(
                    f"nothing would call {group.kind.step.__qualname__}(), since that group takes "
                    "no turns; give its Partners an `act`, or call it from your model's step()"
                )
        if not debug and not self.own_python(self.setup):
            check_that_it_ends(self.setup)
        self.ticks = self._season_began = 0
        self.population = Population(self.setup, self.seed, replicate, debug=debug)
        self._make_agents()
        self._outcomes: dict[str, Estimate] | None = None
        self._season_is_over = False
        self.datacollector = Collector(self, record_every)

    def _with_scenario(self, scenario: Any, keywords: dict[str, Any]) -> dict[str, Any]:
        """The keywords and a scenario's values together. A subclass may read others for itself."""
        if not hasattr(scenario, "rng"):
            raise InputError(f"scenario must be a Mesa Scenario, got {type(scenario).__name__}")
        values = {k: v for k, v in vars(scenario).items() if not k.startswith("_")}
        values["rng"] = scenario.rng
        for name, value in values.items():
            given = keywords.get(name)
            if not (given is None or value is None or np.array_equal(given, value)):
                raise InputError(
                    f"{name} is given twice: as {given}, and as {value} in the scenario"
                )
        merged = values | {k: v for k, v in keywords.items() if v is not None or k not in values}
        kind = self.rulebook.choose(merged).world if self.rulebook else self.world_class
        if not self._overrides(self.agent_class or Animal):
            return merged
        return {k: v for k, v in merged.items() if k in kind.model_fields or k in keywords}

    def _make_agents(self) -> None:
        self._groups: list[list[Any]] = [
            [group.kind(self, rows, row) for row in range(len(rows))]
            for group, rows in zip(self.setup.design.groups, self.population.groups, strict=True)
        ]
        self.animals, self.partners = self._groups[:2]
        self._positions = Positions(self, self._groups)

    def __getattr__(self, name: str) -> Any:
        if "setup" in vars(self) and name in self.setup.names:
            return getattr(self.setup.world, name)
        if name == "space" and "_positions" in vars(self) and self.setup.design.space:
            return self._positions.space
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
        """The parameters, what is derived from them and what is shared, as rules see them."""
        world: World = self.population.season.world
        return world

    @property
    def clock(self) -> float:
        """The time since this season began, in the model's own unit. Mesa's `time` counts steps."""
        return (self.ticks - self._season_began) * self.setup.design.tick

    @property
    def outcomes(self) -> dict[str, Estimate]:
        """The outcomes of this population so far."""
        if self._outcomes:
            return self._outcomes
        end = self.setup.design.max_time if self.running else -np.inf
        self.population.season.end_lives(end)
        return self.setup.estimates(self.population.tally())

    def step(self) -> None:
        """Let one tick or round pass, stepping each animal whose next action falls within it."""
        if not self.running:
            return
        population = self.population
        if self._season_is_over:
            self._next_generation()
        self.ticks += 1
        if not population.has_died_out:
            self._season_is_over = not population.season.step(self._groups, self.clock)
        if self._season_is_over:
            population.season.end()
            population.check_genes()
        else:
            population.season.catch_up(self.clock)
        self.running: bool = not (self._season_is_over and population.is_last_season)
        self._positions.update()
        self._outcomes = self.outcomes  # measured once for all the reporters
        self.datacollector.collect(self)
        self._outcomes = None

    def _next_generation(self) -> None:
        self.population.breed()
        if not self.population.has_died_out:
            parents = {agent for group in self._groups for agent in group}
            for agent in [agent for agent in self.agents if agent in parents]:
                self.deregister_agent(agent)
            self._season_began = self.ticks
            self._make_agents()

    def reset_rng(self, rng: Any = None) -> None:
        """Draw from this seed, or again from the model's own.

        A model that is still as it was made becomes the one that this seed makes. In any other,
        only the draws to come are new, so `compare` reports it as altered.
        """
        self.seed = self.seed if rng is None else choose_seed(rng)
        self.rng = np.random.default_rng(self.seed)
        self.random.seed(self.seed)
        self.population.reseed(self.seed)

    def reset_randomizer(self, seed: Any = None) -> None:
        """The same as `reset_rng`."""
        self.reset_rng(seed)

    # Mesa's `time` must count steps, or its `batch_run` would pair the wrong rows.

    def run_until(self, end_time: float) -> None:
        """Run until this time, in the model's own unit."""
        super().run_until(self._in_steps(end_time))

    def run_for(self, duration: float) -> None:
        """Run for this long, in the model's own unit."""
        super().run_until(round(self.time + self._in_steps(duration), 9))

    def schedule_event(self, function: Any, **when: Any) -> Any:
        """As Mesa's, with `at` or `after` in the model's own unit of time."""
        times = {key: self._in_steps(when[key]) for key in ("at", "after") if when.get(key)}
        return super().schedule_event(function, **when | times)

    def schedule_recurring(self, function: Any, schedule: Any, *more: Any, **named: Any) -> Any:
        """As Mesa's, with the schedule in the model's own unit of time."""
        if "datacollector" in vars(self):  # before that it is Mesa, scheduling the steps
            given = {name: getattr(schedule, name) for name in ("interval", "start", "end")}
            times = {name: self._in_steps(time) for name, time in given.items() if time}
            schedule = dataclasses.replace(schedule, **times)
        return super().schedule_recurring(function, schedule, *more, **named)

    def _in_steps(self, time: Any) -> Any:
        if callable(time):
            return lambda model: self._in_steps(time(model))
        return round(time / self.setup.design.tick, 9)

    def replicate(self, number: int) -> Self:
        """A new model like this one at its start, as another replicate of the same seed."""
        args, kwargs = self._call
        twin = type(self).__new__(type(self), *args, **kwargs)
        twin._replicate_of = self.seed, number
        type(self).__init__(twin, *args, **kwargs)
        return twin

    @classmethod
    def own_python(cls, setup: Setup) -> str | None:
        """The name of an overridden `step` or `__init__`, which only the Mesa path can run."""
        return cls._overrides(*(group.kind for group in setup.design.groups))

    @classmethod
    def _overrides(cls, *animals: type[Animal]) -> str | None:
        kinds = [*((kind, Animal) for kind in animals), (cls, Model)]
        pairs = (
            (getattr(k, n), getattr(base, n)) for n in ("step", "__init__") for k, base in kinds
        )
        return next((f"{own.__qualname__}()" for own, usual in pairs if own is not usual), None)

    @classmethod
    def applicable(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """These parameter values, less those that their rule ignores or that have no effect."""
        kind, unused = cls.world_class, set()
        if cls.rulebook:
            rule = cls.rulebook.choose(values)
            kind, unused = rule.world, cls.rulebook.unused(rule)
        unused |= set(idle(kind, values))
        return {name: value for name, value in values.items() if name not in unused}


_TAKEN = set(inspect.signature(Model.__init__).parameters)
