"""One replicate, or one block of it, through its generations: birth, breeding and outcomes."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from abm.compiler.records import GENES, read_only, unwritable
from abm.compiler.sources import Function
from abm.engine import kernels
from abm.engine.animal import MOST_ACTIONS, Rows, newborn
from abm.engine.design import Generations, as_declared
from abm.engine.outcomes import Tally, as_one_observation, merge
from abm.engine.season import Alone, ByClock, InRounds, Pause, Season, no_pause
from abm.engine.setup import Setup
from abm.engine.stream import stream_key
from abm.errors import InputError

BLOCK = 4096  # fits in cache; fixed, so that sums do not depend on the number of threads
FEW = 8  # trial animals
BRIEF, ENDLESS = 500, 1_000_000  # actions that a trial animal takes without finishing
LOTS = 2  # among the streams of a replicate; the groups have 0, 1, 3, 4 and so on
BREEDING = 1  # marks the streams that are used before birth


class Population:
    """The groups of one replicate, newly born. Of the first, there may be only some `members`.

    `embryos` holds what each group's animals are born from: a row each, or one for all.
    """

    def __init__(
        self,
        setup: Setup,
        seed: int,
        replicate: int = 0,
        members: range | None = None,
        debug: bool = False,
    ) -> None:
        self.setup, self.design, self._debug = setup, setup.design, debug
        self.seed, self.replicate, self.generation = seed, replicate, 0
        self.has_died_out = False
        self._members = range(self.design.count) if members is None else members
        self.embryos = [newborn(group.kind) for group in self.design.groups]
        if (plan := self.design.generations) and plan.founder is not as_declared:
            self._found(plan)
        self._begin_season()

    @property
    def groups(self) -> list[Rows]:
        return self.season.groups

    @property
    def animals(self) -> Rows:
        """The first group."""
        return self.season.groups[0]

    @property
    def partners(self) -> Rows:
        """The second group."""
        return self.season.groups[1]

    def _whose(self, stream: int, *purpose: int, replicate: int | None = None) -> tuple[int, ...]:
        """What fixes a stream's key."""
        later = (self.generation, *purpose) if self.generation or purpose else ()
        replicate = self.replicate if replicate is None else replicate
        return self.seed, replicate, stream, *later

    def _group_key(self, number: int, *purpose: int) -> Rows:
        is_fixed = self.design.groups[number].the_same_in_replicates
        stream, replicate = number + (number >= LOTS), 0 if is_fixed else None
        return stream_key(*self._whose(stream, *purpose, replicate=replicate))

    def _empty_season(self) -> Season:
        design = self.design
        sizes = len(self._members), *(group.count for group in design.groups[1:])
        groups = [np.empty(n, rows.dtype) for n, rows in zip(sizes, self.embryos, strict=True)]
        schedule = InRounds if design.rounds else ByClock if design.coupled else Alone
        # `take` copies bytes, where `copy` is slow and leaves the padding unset.
        record = self.setup.record.take([0]) if design.coupled else self.setup.record
        return schedule(self.setup, groups, record, self._whose(LOTS), self._debug)

    def _begin_season(self) -> None:
        self.season, self._first_key = self._empty_season(), self._group_key(0)
        for number, group in enumerate(self.design.groups):
            if number and group.count:
                self._give_birth(number, group.born, self._group_key(number))
        self._give_birth(0, self.design.born, self._first_key)

    def renew(self, members: range) -> None:
        """Put these members in place of the present ones, in the same memory."""
        self._members, self.groups[0] = members, self.animals[: len(members)]
        self._give_birth(0, self.design.born, self._first_key)

    def _give_birth(self, number: int, born: Function, key: Rows) -> None:
        first, season = 0 if number else self._members.start, self.season
        arguments = season.groups[number], self.embryos[number], key, first, season.worlds
        season.over_rows(kernels.give_birth, number, arguments, {kernels.born: born})

    def _found(self, plan: Generations) -> None:
        self.season = self._empty_season()
        for number in plan.bred:
            self._give_birth(number, plan.founder, self._group_key(number, BREEDING))
            self._take_as_embryos(number, self.groups[number], self.embryos[number])

    def _take_as_embryos(self, number: int, embryos: Rows, before: Rows) -> None:
        if self.setup.heredity:
            self.setup.heredity.complete(embryos[GENES], before[GENES])
        self.embryos[number] = embryos

    def breed(self, chosen: Any = None) -> None:
        """Put the next generation in place of this one, from the parents that the design picks.

        They may be given instead, in the same form.
        """
        plan = self.design.generations
        assert plan
        sizes = [len(self.groups[number]) for number in plan.bred]
        if chosen is None:
            rng = np.random.default_rng(stream_key(*self._whose(LOTS, BREEDING)))
            both = unwritable(self.animals), unwritable(self.partners)
            chosen = plan.parents(*both, self.season.world, sum(sizes), rng)
            self.has_died_out = chosen is None
        if self.has_died_out:
            return
        mothers, fathers = self.animals, self.groups[plan.bred[-1]]
        both = (chosen, chosen) if plan.clonal else chosen
        parents = _checked_parents(both, sum(sizes), len(mothers), len(fathers))
        self.generation += 1
        for number, theirs in zip(plan.bred, np.split(parents, sizes[:1], axis=1), strict=False):
            embryos = newborn(self.design.groups[number].kind).take(np.zeros(sizes[number], int))
            if self.setup.heredity:
                embryos[GENES] = mothers[GENES].take(theirs[0])
            self.embryos[number] = embryos
            if plan.inherit:
                self._inherit(plan.inherit, number, mothers, fathers, theirs.copy())
        self._begin_season()

    def _inherit(self, rule: Function, number: int, mothers: Rows, fathers: Rows, of: Rows) -> None:
        rules: dict[Function, Function] = {kernels.inherit: rule}
        if rule.__code__.co_argcount == 3:
            rules = {kernels.inherit: kernels.drop_the_world, kernels.inherit_without_world: rule}
        embryos, key = self.embryos[number], self._group_key(number, BREEDING)
        before = embryos.copy() if self.setup.heredity else embryos  # only genes are compared
        arguments = embryos, key, read_only(mothers), read_only(fathers), of, self.season.worlds
        self.season.over_rows(kernels.conceive, number, arguments, rules)
        self._take_as_embryos(number, embryos, before)

    def set_genes(self, row: int, values: Mapping[str, Any]) -> None:
        """Give a bred animal of the first group these heritable values at birth."""
        assert self.setup.heredity
        genes = self.setup.heredity.genes(values)[0]
        self.animals[GENES][row] = self.embryos[0][GENES][row] = genes

    def another_life(self, replicate: int, members: range) -> Self:
        """These members newly born again, with the random numbers of another replicate."""
        twin = copy.copy(self)
        twin.replicate, twin._members, twin.embryos = replicate, members, list(self.embryos)
        if len(self.embryos[0]) > 1:
            twin.embryos[0] = self.embryos[0][members.start : members.stop]
        twin._begin_season()
        return twin

    def reseed(self, seed: int) -> None:
        """Take this seed's streams and, if nothing has changed since birth, its animals too."""
        old, new = (Population(self.setup, each, self.replicate) for each in (self.seed, seed))
        pairs = zip(self.groups, old.groups, strict=True)
        is_untouched = all(rows.tobytes() == born.tobytes() for rows, born in pairs)
        for rows, born in zip(self.groups, new.groups, strict=True):
            rows["stream"] = born["stream"]
            if is_untouched:
                rows[:] = born
        if is_untouched:
            self.embryos, self.season.record[:] = new.embryos, new.season.record
        self.seed = seed
        self.season.redraw_lots(self._whose(LOTS))

    def live(self, pause: Pause = no_pause) -> None:
        """Let everyone act to the end of the last season, with a `pause` now and then."""
        self.reach_last_season(pause)
        self.live_season(pause)

    def reach_last_season(self, pause: Pause = no_pause) -> None:
        """Live and breed, until the last generation is newly born or none can be."""
        while not self.is_last_season:
            self.live_season(pause)
            self.breed()

    @property
    def is_last_season(self) -> bool:
        plan = self.design.generations
        return not plan or self.has_died_out or self.generation + 1 >= plan.count

    def live_season(self, pause: Pause = no_pause, most: int = MOST_ACTIONS) -> None:
        """Let everyone act to the end of this season, or those who live alone `most` times."""
        if not self.has_died_out:
            self.season.run(pause, most)
            self.check_genes()

    def check_genes(self) -> None:
        """Refuse genes that changed in life, since what is derived from them would not follow."""
        plan = self.design.generations
        if not (plan and plan.heritable):
            return
        for number in plan.bred:
            now, inherited = self.groups[number][GENES], self.embryos[number][GENES]
            if any((now[name] != inherited[name]).any() for name in plan.heritable):
                raise InputError("genes changed in life; only `inherit` and `founder` can set them")

    def measure(self) -> Tally:
        """The outcomes so far, with each animal as one observation."""
        ledger = self.setup.ledger
        if self.design.is_held_whole:
            return ledger.tally(self.groups, self.season.world, self.has_died_out)
        total = ledger.tally([self.animals[:BLOCK]])
        for first in range(BLOCK, len(self.animals), BLOCK):
            merge(total, ledger.tally([self.animals[first : first + BLOCK]]))
        return total

    def tally(self) -> Tally:
        """The outcomes so far. Animals who share their luck count as one observation."""
        return as_one_observation(self.measure()) if self.design.shares_luck else self.measure()


def _checked_parents(chosen: Any, children: int, mothers: int, fathers: int) -> Rows:
    wanted = f"`parents` must give a mother's row and a father's for each of {children:,} children"
    if len(chosen) != 2 or any(np.shape(rows) != (children,) for rows in chosen):
        raise InputError(wanted)
    parents = np.array(chosen)
    exist = (parents >= 0) & (parents < [[mothers], [fathers]])
    if parents.dtype.kind not in "iu" or not exist.all():
        raise InputError(f"{wanted}, as whole numbers from 0; was an unmated female chosen?")
    return parents.astype(np.int64)


def check_that_it_ends(setup: Setup) -> None:
    """Try a few animals alone, and refuse a setup in which the trial animals never finish."""
    design = setup.design
    if setup.is_known_to_end or design.rounds or len(design.acting) > 1 or design.sees_actors:
        return  # rounds end by themselves, and an animal who waits for others cannot be tried alone
    few, end = min(FEW, design.count), design.max_time
    trial = Population(setup, seed=0, members=range(few))
    trial.season.act_alone(end, MOST_ACTIONS)
    trial.season.end_lives()
    wasted = trial.animals["actions"][~trial.animals["done"]].tolist()
    # A short max_time is the user's own deadline, and costs little to run.
    is_brief = max(wasted, default=0) < ENDLESS and (len(wasted) < FEW or min(wasted) < BRIEF)
    if is_brief or (design.coupled and _left_a_trace(trial)):
        setup.is_known_to_end = True
        return
    who = f"{len(wasted)} of {few} trial animals were not done"
    if max(wasted) == MOST_ACTIONS:
        raise InputError(
            f"this run would not end: {who} after {MOST_ACTIONS:,} actions, "
            "so the rule never decides for them"
        )
    raise InputError(
        f"this run would not end: {who} by max_time ({end:,.0f}); "
        "make the rule less choosy, or raise max_time"
    )


def _left_a_trace(trial: Population) -> bool:
    """Whether they changed what all share, so that in a full pool others might let them finish."""
    before, after = Population(trial.setup, trial.seed, members=range(1)).season, trial.season
    pairs = zip((before.record, *before.groups[1:]), (after.record, *after.groups[1:]), strict=True)
    return any(old.tobytes() != new.tobytes() for old, new in pairs)
