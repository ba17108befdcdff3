"""The rows of one replicate, or of one block of it, and the ways to move them through time."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from abm.compiler.interpreter import Fields
from abm.compiler.machine_code import Pace
from abm.compiler.records import GENES, read_only
from abm.compiler.sources import Function
from abm.engine import kernels, turns
from abm.engine.animal import MOST_ACTIONS, Rows, newborn, scratch_fields
from abm.engine.design import as_declared
from abm.engine.outcomes import Tally, as_one_observation, merge
from abm.engine.setup import Setup
from abm.engine.stream import lots_from, stream_key
from abm.errors import InputError

Pause = Callable[[], None]

BLOCK = 4096  # fits in cache; fixed, so that sums do not depend on the number of threads
FEW = 8  # trial animals
BRIEF, ENDLESS = 500, 1_000_000  # actions that a trial animal takes without finishing
LOTS = 2  # among the streams of a replicate; the groups have 0, 1, 3, 4 and so on


def carry_on() -> None:
    """A pause in which nothing is done."""


class Population:
    """The `groups` of one replicate, newly born. Of the first, there may be only some `members`.

    With `debug`, its rules run as plain Python.
    """

    def __init__(
        self,
        setup: Setup,
        seed: int,
        replicate: int = 0,
        members: range | None = None,
        worlds: Rows | None = None,
        debug: bool = False,
    ) -> None:
        self.setup, self.design, self.debug = setup, setup.design, debug
        self.seed, self.replicate, self.generation = seed, replicate, 0
        self.has_died_out = False
        self._members = range(self.design.count) if members is None else members
        self.embryos = [newborn(group.kind) for group in self.design.groups]
        self.worlds = self._first_worlds = setup.record if worlds is None else worlds
        for number in self._bred:
            self._found(number)
        self._begin_season()

    # Birth

    @property
    def _bred(self) -> range:
        """The groups that inherit."""
        plan = self.design.generations
        return range(0 if not plan else 1 if plan.clonal else 2)

    def _size(self, number: int) -> int:
        return self.design.groups[number].count if number else len(self._members)

    def _key(self, number: int, *purpose: int) -> Rows:
        replicate = 0 if self.design.groups[number].the_same_in_replicates else self.replicate
        later = (self.generation, *purpose) if self.generation or purpose else ()
        return stream_key(self.seed, replicate, number + (number >= LOTS), *later)

    def _lots_key(self, *purpose: int) -> Rows:
        later = (self.generation, *purpose) if self.generation or purpose else ()
        return stream_key(self.seed, self.replicate, LOTS, *later)

    def _begin_season(self) -> None:
        self.worlds, self.round = self._first_worlds.copy(), 0
        self.groups = [np.empty(self._size(n), e.dtype) for n, e in enumerate(self.embryos)]
        self._queue: tuple[Rows, Rows] | None = None
        self._lots: Rows | None = None
        self._first_key = self._key(0)
        for number, group in list(enumerate(self.design.groups))[1:]:
            if group.count:
                self._give_birth(number, self.groups[number], group.born, self._key(number))
        self.renew(self._members)

    def renew(self, members: range) -> None:
        """Put these members in place of the present ones, in the same memory."""
        self._members, self.animals = members, self.animals[: len(members)]
        self._give_birth(0, self.animals, self.design.born, self._first_key)

    def _give_birth(self, number: int, rows: Rows, born: Function, key: Rows) -> None:
        first = 0 if number else self._members.start
        worlds = self._worlds[:1] if number else self._worlds
        arguments = rows, self.embryos[number], key, first, worlds
        self._run(kernels.give_birth, arguments, {kernels.born: born})

    def _found(self, number: int) -> None:
        plan, ancestor = self.design.generations, self.embryos[number]
        assert plan
        if plan.founder is not as_declared:
            self.worlds = self._first_worlds.copy()
            founders = np.empty(self._size(number), ancestor.dtype)
            self._give_birth(number, founders, plan.founder, self._key(number, 1))
            self._take_as_embryos(number, founders, ancestor)

    def _take_as_embryos(self, number: int, embryos: Rows, genes_from: Rows) -> None:
        if self.setup.heredity:
            self.setup.heredity.complete(embryos[GENES], genes_from[GENES])
        self.embryos[number] = embryos

    def breed(self) -> None:
        """Put the next generation in place of this one, from the parents that the design picks."""
        plan = self.design.generations
        assert plan
        children = sum(map(self._size, self._bred))
        rng = np.random.default_rng(self._lots_key(1))
        chosen = plan.parents(self.animals, self.partners, self.world, children, rng)
        if chosen is None:
            self.has_died_out = True
        else:
            self.breed_from((chosen, chosen) if plan.clonal else chosen)

    def breed_from(self, chosen: Any) -> None:
        """The same, given the row of each child's mother and of its father."""
        plan = self.design.generations
        assert plan
        mothers, fathers = self.animals, self.animals if plan.clonal else self.partners
        sizes = [self._size(number) for number in self._bred]
        parents = _checked_parents(chosen, sum(sizes), len(mothers), len(fathers))
        self.generation += 1
        for number, theirs in zip(self._bred, np.split(parents, sizes[:1], axis=1), strict=False):
            embryos = np.repeat(newborn(self.design.groups[number].kind), sizes[number])
            if self.setup.heredity:
                embryos[GENES] = mothers[GENES][theirs[0]]
            if plan.inherit:
                as_conceived = embryos.copy() if self.setup.heredity else embryos
                arguments = read_only(mothers), read_only(fathers), theirs.copy(), self._worlds
                key, rules = self._key(number, 1), _inheritance(plan.inherit)
                self._run(kernels.conceive, (embryos, key, *arguments), rules)
                self._take_as_embryos(number, embryos, as_conceived)
            self.embryos[number] = embryos
        self._begin_season()

    def another_life(self, replicate: int) -> Self:
        """The same animals newly born, with the random numbers of another replicate."""
        twin = copy.copy(self)
        twin.replicate, twin.embryos = replicate, list(self.embryos)
        twin._begin_season()
        return twin

    def reseed(self, seed: int) -> None:
        """Take this seed's streams and, if nothing has changed since birth, its animals too."""
        old, new = (Population(self.setup, each, self.replicate) for each in (self.seed, seed))
        pairs = zip(self.groups, old.groups, strict=True)
        is_untouched = all(rows.tobytes() == born.tobytes() for rows, born in pairs)
        for rows, born in zip(self.groups, new.groups, strict=True):
            if is_untouched:
                rows[:] = born
            rows["stream"] = born["stream"]
        if is_untouched:
            self.worlds[:], self._queue = new.worlds, None
        self.seed, self._lots = seed, None

    # What rules see

    @property
    def animals(self) -> Rows:
        """The first group."""
        return self.groups[0]

    @animals.setter
    def animals(self, rows: Rows) -> None:
        self.groups[0] = rows

    @property
    def partners(self) -> Rows:
        """The second group."""
        return self.groups[1]

    @property
    def world(self) -> Any:
        """The world as plain Python reads it, and changes what is shared."""
        return Fields(self.worlds, 0, self.setup.writable)

    @property
    def _worlds(self) -> Rows:
        return read_only(self.worlds, self.setup.writable)

    def _seen_by(self, number: int) -> tuple[Rows, ...]:
        seen = self.design.seen_by(number)
        if self.design.coupled:
            return tuple(self.groups[other] for other in seen)
        scratch = scratch_fields(self.design.partners.kind)
        return tuple(read_only(self.groups[n], scratch if n == 1 else ()) for n in seen)

    def _kernel(self, loop: Function, arguments: Any, rules: dict[Function, Any]) -> Pace:
        return self.setup.kernel(loop, arguments, rules, self.debug and bool(rules))

    def _run(
        self, loop: Function, arguments: Any, rules: dict[Function, Any], pause: Pause = carry_on
    ) -> None:
        """Run one of the loops that go over every row of their first array."""
        kernel, row = self._kernel(loop, (0, *arguments, 0), rules), 0
        while row < len(arguments[0]):
            row = kernel(row, *arguments)
            pause()

    # Life

    def live(self, pause: Pause = carry_on, most: int = MOST_ACTIONS) -> None:
        """Let everyone act to the end of the last season, calling `pause` every few milliseconds.

        Animals who live alone are given up on after `most` actions.
        """
        self.reach_last_season(pause, most)
        self.live_season(pause, most)

    def reach_last_season(self, pause: Pause = carry_on, most: int = MOST_ACTIONS) -> None:
        """Live and breed, until the last generation is newly born or none can be."""
        while not self.is_last_season:
            self.live_season(pause, most)
            self.breed()

    @property
    def is_last_season(self) -> bool:
        plan = self.design.generations
        return not plan or self.has_died_out or self.generation + 1 >= plan.count

    def live_season(self, pause: Pause = carry_on, most: int = MOST_ACTIONS) -> None:
        """Let everyone act to the end of this season."""
        if self.design.rounds:
            while self.round < self.design.rounds:
                self.play_round(pause)
        elif self.design.coupled:
            for _ in self.turns():
                pause()
        else:
            self.act_alone(range(len(self.animals)), self.design.max_time, most, pause)
        self.end_season()

    def end_season(self) -> None:
        """Bring everyone up to date, and settle their outcomes."""
        self.catch_up()
        for number in self.design.acting if self.design.rounds else ():
            rows = self.groups[number]
            rows["done"] |= (rows["clock"] < self.design.max_time) & (
                rows["actions"] < MOST_ACTIONS
            )
        self.end_lives()
        heritable = self.setup.heredity.heritable if self.setup.heredity else ()
        for number in self._bred if heritable else ():
            now, inherited = self.groups[number][GENES], self.embryos[number][GENES]
            if any((now[name] != inherited[name]).any() for name in heritable):
                raise InputError(
                    "genes changed during a life; only `inherit` and `founder` set them"
                )

    def end_lives(self, end: float = -np.inf) -> None:
        """Call `at_end` for all, or for those who will not act again before the time `end`."""
        for rows, group in zip(self.groups, self.design.groups, strict=True):
            if group.at_end:
                arguments = rows, self._worlds, float(end)
                self._run(kernels.end_lives, arguments, {kernels.at_end: group.at_end})

    def catch_up(self, time: float | None = None) -> None:
        """Bring those who change by themselves up to `time`, or to the end of the last action."""
        for rows, group in zip(self.groups, self.design.groups, strict=True):
            if group.catch_up:
                if time is None:
                    clocks = np.concatenate([self.groups[n]["clock"] for n in self.design.acting])
                    time = min(clocks.max(initial=0, where=clocks < np.inf), self.design.max_time)
                arguments = rows, self._worlds, float(time)
                self._run(kernels.bring_up_to_date, arguments, {kernels.catch_up: group.catch_up})

    def advance(self, number: int = 0) -> tuple[Pace, Rows, tuple[Rows, ...]]:
        """`kernels.advance` for one group, with the world and the groups that it is to be given."""
        design, worlds, seen = self.design, self._worlds, self._seen_by(number)
        rules: dict[Function, Any] = {kernels.act: design.groups[number].act}
        if number in design.seen_by(number):
            rules[kernels.in_place] = kernels.always
        if seen and not design.coupled and self.setup.clears_scratch:
            rules[kernels.before_action] = kernels.clear_scratch
        arguments = 0, self.groups[number], 0, worlds, seen, 0.0, 0, 0
        return self._kernel(kernels.advance, arguments, rules), worlds, seen

    def act_alone(self, rows: range, until: float, most: int, pause: Pause = carry_on) -> None:
        """Let these animals act, one after another, `until` a time or their action `most`."""
        (advance, worlds, seen), row = self.advance(), rows.start
        limits = float(until), min(most, MOST_ACTIONS)
        while row < rows.stop:
            row = advance(row, self.animals, rows.stop, worlds, seen, *limits)
            pause()

    @property
    def lots(self) -> Rows:
        """The stream that settles the order of actions, and nothing else."""
        if self._lots is None:
            self._lots = lots_from(self._lots_key())
        return self._lots

    def order_of_round(self, number: int) -> Rows:
        """The rows of those in a group who act in this round, shuffled."""
        order = np.zeros(len(self.groups[number]), np.int64)
        arguments = self.groups[number], order, self.lots, float(self.design.max_time)
        return order[: self._kernel(kernels.draw_order, arguments, {}).kernel(*arguments)]

    def play_round(self, pause: Pause = carry_on) -> None:
        for number in self.design.acting:
            rows, seen, end = self.groups[number], self._seen_by(number), self.design.max_time
            arguments = self.order_of_round(number), rows, self._worlds, seen, float(end)
            rules = {kernels.act: self.design.groups[number].act}
            self._run(kernels.act_in_order, arguments, rules, pause)
        self.round += 1

    @property
    def queue(self) -> tuple[Any, Rows, Rows, Rows, Rows]:
        """What the loops of `turns` take first: the groups, the queue and what keeps its order."""
        acting = self.design.acting
        if self._queue is None:
            actors = [self.groups[number] for number in acting]
            self._queue = turns.first_queue(actors, self._lots_key(), self.design.sees_actors)
        groups = tuple((self.groups[number], self._seen_by(number)) for number in acting)
        return groups, *self._queue, self.lots, self._worlds

    def on_queue(self, loop: Function, *arguments: Any) -> Pace:
        """One of the loops of `turns`, compiled for these groups."""
        acts = [self.design.groups[number].act for number in self.design.acting]
        rules: dict[Function, Any] = {turns.act_of(n): act for n, act in enumerate(acts)}
        rules |= turns.for_groups(len(acts))
        if self.design.sees_actors or self.setup.model.own_python(self.setup):
            rules[turns.take_up_wakes] = turns.move_the_woken
        return self.setup.kernel(loop, arguments, rules, self.debug and loop is turns.take_turns)

    def turns(self, watched: range = range(0)) -> Iterator[int]:
        """Run a season by the clock, giving the row of each `watched` animal as she acts, or -1."""
        queue, end = self.queue, float(self.design.max_time)
        take_turns = self.on_queue(turns.take_turns, *queue, end, 0, 0, 0)
        while queue[1]["time"][0] < end:
            yield take_turns(*queue, end, watched.start, watched.stop)
        self.check_queue()

    def check_queue(self) -> None:
        """Refuse a run in which a rule brought a turn forward without `wake`."""
        if self.design.sees_actors:
            arguments = self.queue[:2]
            self.on_queue(turns.check_queue, *arguments).kernel(*arguments)

    # Outcomes

    def measure(self) -> Tally:
        """The outcomes so far, with each animal as one observation."""
        ledger = self.setup.ledger
        if self.design.is_held_whole:
            return ledger.tally(self.groups, self.world, self.has_died_out)
        if len(self.animals) <= BLOCK:
            return ledger.tally([self.animals])
        total = self.setup.empty_tally()
        for first in range(0, len(self.animals), BLOCK):
            merge(total, ledger.tally([self.animals[first : first + BLOCK]]))
        return total

    def tally(self) -> Tally:
        """The outcomes so far. Animals who share their luck count as one observation."""
        return as_one_observation(self.measure()) if self.design.shares_luck else self.measure()


@functools.lru_cache(maxsize=64)
def _inheritance(rule: Function) -> dict[Function, Function]:
    if rule.__code__.co_argcount == 3:
        return {kernels.inherit: kernels.drop_the_world, kernels.inherit_without_world: rule}
    return {kernels.inherit: rule}


def _checked_parents(chosen: Any, children: int, mothers: int, fathers: int) -> Rows:
    wanted = f"`parents` must give a mother's row and a father's for each of {children:,} children"
    if len(chosen) != 2 or any(np.shape(rows) != (children,) for rows in chosen):
        raise InputError(wanted)
    parents = np.array(chosen)
    if (
        parents.dtype.kind not in "iu"
        or ((parents < 0) | (parents >= [[mothers], [fathers]])).any()
    ):
        raise InputError(f"{wanted}, as whole numbers from 0; was an unmated female chosen?")
    return parents.astype(np.int64)


def check_that_it_ends(setup: Setup) -> None:
    """Try a few animals alone, and refuse a setup in which the trial animals never finish."""
    design = setup.design
    if setup.is_known_to_end or design.rounds or len(design.acting) > 1 or design.sees_actors:
        return  # rounds end by themselves, and an animal who waits for others cannot be tried alone
    few, end = min(FEW, design.count), design.max_time
    trial = Population(setup, seed=0, members=range(few))
    trial.act_alone(range(few), end, MOST_ACTIONS)
    wasted = trial.animals["actions"][~trial.animals["done"]].tolist()
    # A short max_time is the user's own deadline, and costs little to run.
    if max(wasted, default=0) < ENDLESS and (len(wasted) < FEW or min(wasted) < BRIEF):
        setup.is_known_to_end = True
        return
    who = f"{len(wasted)} of {few} trial {setup.noun}s were not done"
    if max(wasted) == MOST_ACTIONS:
        raise InputError(
            f"this run would not end: {who} after {MOST_ACTIONS:,} actions, "
            "so the rule never decides for them"
        )
    raise InputError(
        f"this run would not end: {who} by max_time ({end:,.0f}); "
        "make the rule less choosy, or raise max_time"
    )
