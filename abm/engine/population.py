"""The rows of a population, or of one block of it, and the ways to move them through time."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from abm.compiler.sources import Function
from abm.engine import kernels
from abm.engine.animal import MOST_ACTIONS, Animal, Rows, newborn
from abm.engine.design import as_declared
from abm.engine.outcomes import Tally, as_one_observation, merge
from abm.engine.setup import Setup
from abm.engine.stream import stream_key
from abm.errors import InputError

BLOCK = 4096  # fits in cache; fixed, so that sums do not depend on the number of threads
BRIEF, ENDLESS = 500, 1_000_000  # actions that a trial animal spends without finishing
ANIMALS, PARTNERS, LOTS = range(3)


class Population:
    """Animals `members` of one replicate, newly born, with their partners.

    `worlds`, if given, holds a world record for each member, so that strategies can differ.
    """

    def __init__(
        self,
        setup: Setup,
        seed: int,
        replicate: int = 0,
        members: range | None = None,
        worlds: Rows | None = None,
    ) -> None:
        self.setup, self.design = setup, setup.design
        self.seed, self.replicate = seed, replicate
        self.worlds = setup.record.copy() if worlds is None else worlds
        self._key = stream_key(seed, replicate, ANIMALS)
        partners = self.design.partners
        self.partners = np.empty(partners.count, newborn(partners.kind).dtype)
        if partners.count:
            key = stream_key(seed, 0 if partners.the_same_in_replicates else replicate, PARTNERS)
            self._give_birth(self.partners, partners.kind, partners.born, key, 0, self.worlds[:1])
        members = range(self.design.count) if members is None else members
        self.animals = np.empty(len(members), newborn(setup.kind).dtype)
        self.renew(members)

    def renew(self, members: range) -> None:
        """Put these members in place of the present ones, in the same memory."""
        self.animals = self.animals[: len(members)]
        kind, born = self.setup.kind, self.design.born
        self._give_birth(self.animals, kind, born, self._key, members.start, self.worlds)

    def _give_birth(
        self, rows: Rows, kind: type[Animal], born: Function, key: Rows, first: int, worlds: Rows
    ) -> None:
        arguments = rows, newborn(kind), key, first, worlds
        self.setup.kernel(kernels.give_birth, *arguments, born=born)(*arguments)

    @property
    def advance(self) -> Function:
        """`kernels.advance`, compiled for these animals."""
        arguments = self.animals, 0, 0, self.worlds, self.partners, 0.0, 0
        return self.setup.kernel(kernels.advance, *arguments, act=self.design.act)

    @cached_property
    def queue(self) -> tuple[Rows, Rows]:
        """Whose turn comes when, and the stream, kept for that alone, that settles ties."""
        key = stream_key(self.seed, self.replicate, LOTS)
        lots = newborn(Animal).copy()
        self._give_birth(lots, Animal, as_declared, key, 0, self.worlds)
        turns = np.zeros(len(self.animals), kernels.TURN)
        turns["time"] = np.where(self.animals["done"], np.inf, self.animals["clock"])
        turns["lot"] = np.random.default_rng(key).random(len(turns))
        turns["row"] = np.arange(len(turns))
        return turns[np.lexsort((turns["lot"], turns["time"]))], lots

    def live(self, pause: Callable[[], None] = lambda: None, most: int = MOST_ACTIONS) -> None:
        """Let everyone act to the end, calling `pause` every few milliseconds.

        Animals who live alone are given up on after `most` actions.
        """
        if self.design.coupled:
            for _ in self.turns():
                pause()
            self.catch_up()
        else:
            self.act_alone(range(len(self.animals)), self.design.max_time, most, pause)
        self.end_lives()

    def end_lives(self, end: float = -np.inf) -> None:
        """Call `at_end` for all, or for those who are done or have reached the time `end`."""
        if behaviour := self.design.at_end:
            arguments = self.animals, self.worlds, float(end)
            self.setup.kernel(kernels.end_lives, *arguments, at_end=behaviour)(*arguments)

    def act_alone(
        self, rows: range, until: float, each: int, pause: Callable[[], None] = lambda: None
    ) -> None:
        """Let these animals act, one after another, up to `each` times or `until` this time."""
        advance, row = self.advance, rows.start
        while row < rows.stop:
            row = advance(self.animals, row, rows.stop, self.worlds, self.partners, until, each)
            pause()

    def turns(self, watched: range = range(0)) -> Iterator[int]:
        """Run a finite pool, giving the row of each `watched` animal as she acts, and often -1."""
        (queue, lots), end = self.queue, self.design.max_time
        arguments = self.animals, queue, lots, self.worlds, self.partners, end
        take_turns = self.setup.kernel(kernels.take_turns, *arguments, 0, 0, act=self.design.act)
        while queue["time"][0] < end:
            yield take_turns(*arguments, watched.start, watched.stop)

    def catch_up(self, time: float | None = None) -> None:
        """Bring the partners up to `time`, or else to the end of the last action."""
        if behaviour := self.design.partners.catch_up:
            if time is None:
                time = min(self.animals["clock"].max(), self.design.max_time)
            arguments = self.partners, self.worlds, float(time)
            self.setup.kernel(kernels.bring_up_to_date, *arguments, catch_up=behaviour)(*arguments)

    def tally(self) -> Tally:
        """The outcomes so far. A finite pool counts as one observation."""
        measure = self.setup.ledger.tally
        if self.design.coupled:
            return as_one_observation(measure(self.animals, self.partners, self.worlds))
        total = self.setup.empty_tally()
        for first in range(0, len(self.animals), BLOCK):
            block = self.animals[first : first + BLOCK]
            merge(total, measure(block, self.partners, self.worlds))
        return total


def check_that_it_ends(setup: Setup) -> None:
    """Try a few animals alone, and refuse a setup in which they toil on without end."""
    if setup.is_known_to_end:
        return
    few, end = 8, setup.design.max_time
    trial = Population(setup, seed=0, members=range(few))
    trial.act_alone(range(few), end, MOST_ACTIONS)
    wasted = trial.animals["actions"][~trial.animals["done"]].tolist()
    # A short max_time is the user's own deadline, and costs little to run.
    if max(wasted, default=0) < ENDLESS and (len(wasted) < few or min(wasted) < BRIEF):
        setup.is_known_to_end = True
        return
    who = f"{len(wasted)} of {few} trial {setup.design.kind.__name__.lower()}s were not done"
    if max(wasted) == MOST_ACTIONS:
        raise InputError(
            f"this run would not end: {who} after {MOST_ACTIONS:,} actions, "
            "so the rule never decides for them"
        )
    raise InputError(
        f"this run would not end: {who} by max_time ({end:,.0f}); "
        "make the rule less choosy, or raise max_time"
    )
