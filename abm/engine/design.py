"""What a model tells the engine: who lives in it, what they do and what is measured."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from abm.compiler.diagnosis import check_draws
from abm.compiler.sources import Function, Sources, attributes_in
from abm.engine.animal import Animal
from abm.engine.outcomes import Outcome, Statistic
from abm.errors import InputError, whole_number


def as_declared(me: Any, world: Any) -> None:
    """Leave a newborn's fields at their defaults."""


def _make_whole(owner: Any, least: int, *names: str) -> None:
    """Take 50.0 for 50 in these fields of a frozen dataclass, and refuse 50.5."""
    for name in names:
        if not (type(value := getattr(owner, name)) is int and value >= least):
            whole = whole_number(f"{name} in {type(owner).__name__}", value, least, 10**12)
            object.__setattr__(owner, name, whole)


@dataclass(frozen=True)
class Partners:
    """A group of animals beside a design's first: those who are met, and who may act too.

    Parameters
    ----------
    kind : type
        Their subclass of `Animal`.
    count : int
        How many there are.
    born : function
        `born(him, world)` sets each one's first state.
    catch_up : function, optional
        `catch_up(him, world, time)` brings up to date one who changes by himself. It is called
        after each Mesa step and each season, so it must not matter how often.
    the_same_in_replicates : bool
        Whether every replicate meets the same ones. By default each has its own.
    act, at_end, outcomes : optional
        As in `Design`. Without `act` they take no turns, and their outcomes count them all.
    """

    kind: type[Animal] = Animal
    count: int = 0
    born: Callable[[Any, Any], None] = as_declared
    catch_up: Callable[[Any, Any, float], None] | None = None
    the_same_in_replicates: bool = False
    _: KW_ONLY
    act: Callable[..., None] | None = None
    at_end: Callable[[Any, Any], None] | None = None
    outcomes: Sequence[Outcome] = ()

    def __post_init__(self) -> None:
        _make_whole(self, 0, "count")


@dataclass(frozen=True)
class Generations:
    """How each season's animals give rise to the next season's. The groups keep their sizes.

    Parameters
    ----------
    count : int
        The seasons in a run, the founders' included. The outcomes are those of the last.
    parents : function
        `parents(animals, partners, world, children, rng)` is plain Python, on read-only arrays such
        as `animals["clock"]`. For each of the `children` it gives a mother among `animals` and a
        father among `partners`, as two arrays of row numbers, or None if the population has died
        out. The first children become the animals, and the rest the partners.
    inherit : function, optional
        The rule `inherit(child, mother, father)`, which may also take `world`. It runs before
        `born`, and draws from `child.stream`.
    founder : function
        The rule `founder(me, world)`, which takes the place of `inherit` in the first generation.
    heritable : names of parameters
        Each animal has her own value of these in `me.genes`, at first her mother's, and her rules
        read it as `world.NAME`. Only `inherit` and `founder` can change it.
    clonal : bool
        Whether there are no fathers. `parents` then gives one array, `father` is the mother, and
        the partners are born afresh.
    """

    count: int
    parents: Callable[..., Any]
    inherit: Callable[..., None] | None = None
    founder: Callable[[Any, Any], None] = as_declared
    heritable: Sequence[str] = ()
    clonal: bool = False

    def __post_init__(self) -> None:
        _make_whole(self, 1, "count")
        if isinstance(self.heritable, str):
            object.__setattr__(self, "heritable", (self.heritable,))
        if inspect.isfunction(self.parents):
            check_draws(Sources(self.parents, {}), "draw from the `rng` that it is given")

    @property
    def bred(self) -> range:
        """The numbers of the groups that inherit."""
        return range(1 if self.clonal else 2)


@dataclass(frozen=True)
class Design:
    """A population of `count` animals, each of whom repeats `act(me, world, partners)` until done.

    Parameters
    ----------
    kind : type
        Their subclass of `Animal`.
    count : int
        How many there are.
    act : function
        One action, which adds the time that it takes to `me.clock`. After `me` and `world` it is
        given the other groups in order and then its own, as far as it has arguments for them.
    outcomes : list
        What is measured: each a `Mean`, `Shares` or `Statistic`.
    born : function
        `born(me, world)` sets each one's first state.
    partners : Partners
        The second group.
    coupled : bool
        Whether animals affect each other. If not, each lives alone and can change only herself.
    replicates : int
        Independent copies of the population. Standard errors come from these wherever the animals
        of one copy share their luck: if they are coupled, are related, or meet the same random
        partners.
    max_time : float
        When animals who are not done are cut off.
    tick : float
        The time that one Mesa step takes.
    note : str
        Shown beside the outcomes.
    at_end : function, optional
        `at_end(me, world)` settles an animal's outcomes once she is done or cut off. It must not
        matter how often it is called.
    others : list of Partners
        Any further groups.
    rounds : int, optional
        Coupled animals act in the order of their clocks or, with this, in so many rounds. In a
        round each group acts in turn, its animals once each in a fresh random order. A round is
        one Mesa step, and after the last all are done.
    generations : Generations, optional
        How one season's animals breed the next. Without it there is one season.
    space : (float, float), optional
        The width and height of `model.space`, which holds every `SpatialAnimal`.

    Examples
    --------
    >>> from matechoice import Animal, Design, Mean
    >>> def wait(me, world):
    ...     me.clock += 1
    ...     me.done = me.stream.uniform() < 0.2
    >>> design = Design(Animal, 1000, wait, [Mean("clock", "time until she is done")])
    """

    kind: type[Animal]
    count: int
    act: Callable[..., None]
    outcomes: Sequence[Outcome]
    born: Callable[[Any, Any], None] = as_declared
    partners: Partners = Partners()
    coupled: bool = False
    replicates: int = 1
    max_time: float = math.inf
    tick: float = 1.0
    note: str = ""
    _: KW_ONLY
    at_end: Callable[[Any, Any], None] | None = None
    others: Sequence[Partners] = ()
    rounds: int | None = None
    generations: Generations | None = None
    space: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        _make_whole(self, 1, "count", "replicates", *["rounds"] * (self.rounds is not None))
        if not (0 < self.tick < math.inf and self.max_time > 0):
            raise InputError("a design's tick and max_time must be above 0")
        if not self.coupled and (reason := self._interaction()):
            raise InputError(
                f"{reason}, so animals affect each other; give the Design coupled=True"
            )
        if self.generations and not (self.generations.clonal or self.partners.count):
            raise InputError("there are no partners to be fathers; give Generations clonal=True")

    def _interaction(self) -> str:
        """What shows that the animals of this design cannot live alone."""
        if self.rounds:
            return "the design has rounds"
        if any(group.act or group.catch_up for group in self.groups[1:]):
            return "the partners act or catch up"
        return f"{self.act.__name__} sees its own group" if 0 in self.seen_by(0) else ""

    @cached_property
    def groups(self) -> tuple[Partners, ...]:
        """Every group in the same form: the first, the partners, and then the others."""
        doing: dict[str, Any] = {"act": self.act, "at_end": self.at_end, "outcomes": self.outcomes}
        return Partners(self.kind, self.count, self.born, **doing), self.partners, *self.others

    @cached_property
    def acting(self) -> tuple[int, ...]:
        """The numbers of the groups that take turns."""
        return tuple(number for number, group in enumerate(self.groups) if group.act)

    def seen_by(self, number: int) -> tuple[int, ...]:
        """The numbers of the groups that this one's action is given."""
        return self._seen[number]

    @cached_property
    def _seen(self) -> dict[int, tuple[int, ...]]:
        return {number: self._groups_for(number) for number in {0, *self.acting}}

    def _groups_for(self, number: int) -> tuple[int, ...]:
        act = self.groups[number].act
        if not inspect.isfunction(act):
            raise InputError(f"a group's act must be a plain function, got {act!r}")
        arguments = act.__code__.co_argcount
        wanted = max(arguments - len(act.__defaults__ or ()), min(arguments, 3)) - 2
        order = (*(other for other in range(len(self.groups)) if other != number), number)
        if not 0 <= wanted <= len(order):
            raise InputError(
                f"{act.__name__} must take `me`, `world` and at most {len(order)} groups: "
                "the others in order, and then its own"
            )
        return order[:wanted]

    @cached_property
    def sees_actors(self) -> bool:
        """Whether an action can reach another animal who takes turns."""
        return any(seen in self.acting for number in self.acting for seen in self.seen_by(number))

    @property
    def behaviours(self) -> list[Function]:
        """Every function that the engine compiles."""
        found = [f for g in self.groups for f in (g.act, g.born, g.catch_up, g.at_end)]
        if self.generations:
            found += [self.generations.inherit, self.generations.founder]
        return [function for function in found if function]

    @property
    def size(self) -> int:
        """The animals in one replicate, of all groups."""
        return sum(group.count for group in self.groups)

    @cached_property
    def is_held_whole(self) -> bool:
        """Whether a replicate needs all its animals at once, rather than a block at a time."""
        measures_all = any(isinstance(outcome, Statistic) for outcome in self.outcomes)
        return self._is_one_unit or measures_all

    @property
    def _is_one_unit(self) -> bool:
        """Whether the animals interact, are related, or are measured with their partners."""
        of_others = any(group.outcomes for group in self.groups[1:])
        return bool(self.coupled or self.generations or of_others)

    @cached_property
    def shares_luck(self) -> bool:
        """Whether a replicate is one observation, because its animals are not independent."""
        drawn = (g.born for g in self.groups[1:] if g.count and not g.the_same_in_replicates)
        called = (function for born in drawn for function in Sources(born, {}).reads)
        return self._is_one_unit or any("stream" in attributes_in(each) for each in called)
