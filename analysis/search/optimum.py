"""The best strategy for each rule in an endless pool, from theory."""

from collections.abc import Collection
from dataclasses import replace

from abm.errors import InputError
from abm.search.agents import search_rule
from abm.search.parameters import SearchWorld
from analysis.results.theory import NoTheoryError, Optimum
from analysis.search.assessment import Assessment
from analysis.search.classic import MOST_COMPARED, BestOfN, NoChoice, Threshold
from analysis.search.diffusion import Diffusion
from analysis.search.theory import (
    ACCUMULATORS,
    assess,
    check_has_theory,
    cut_off_warning,
    has_default_max_time,
)
from analysis.search.tuning import Strategy, Tuner
from analysis.search.walk import Walk


def optimize(world: SearchWorld, held: Collection[str] = ()) -> Optimum:
    """The strategy with the highest expected payoff in an endless pool, with no `max_time`.

    The strategy parameters named in `held` keep their values in `world`. So does `gain`, which
    only sets the scale.
    """
    check_has_theory(world)
    if given := _beyond_the_optimiser(world):
        raise NoTheoryError(f"it does not allow for {given}; use evolve, or sweep the strategy")
    used = search_rule.choose({"rule": world.rule, "process": world.process}).uses
    held = [name for name in held if name in used and name not in ("gain", "bounds_centre")]
    strategy = _best_strategy(world, held)
    best = assess(world.replace(**strategy))
    outcomes = best.outcomes()
    notes = [_remark(best, outcomes["payoff"], held)]
    if world.males:
        notes.append("this is the best strategy for an endless pool, without competition")
    return Optimum(strategy, outcomes, "; ".join(filter(None, notes)))


def optimize_as_given(world: SearchWorld, held: Collection[str]) -> Optimum:
    """As `optimize`, but raises NoTheoryError where the pool or `max_time` would matter."""
    if world.males:
        raise NoTheoryError(
            f"a finite pool (males={world.males}) has no exact theory; leave males out"
        )
    best = optimize(world, held)
    if world.unmated_payoff - world.cost * world.max_time > best.outcomes["payoff"]:
        raise NoTheoryError(
            f"with unmated_payoff={world.unmated_payoff:g} she does best to stay unmated until "
            f"max_time={world.max_time:g}"
        )
    if not (warning := cut_off_warning(world.replace(**best.strategy))):
        return best
    if not has_default_max_time(world):
        raise NoTheoryError(f"{warning}; raise max_time or leave it out")
    advice = f"to simulate this strategy raise max_time, since {warning}"
    return replace(best, note="; ".join(filter(None, (best.note, advice))))


def highest_cost(world: SearchWorld) -> float:
    """The cost of time above which no strategy of this abc or obc rule beats no choice."""
    if world.rule not in ACCUMULATORS:
        raise InputError(f"rule must be one of {', '.join(ACCUMULATORS)}, got {world.rule}")
    if given := _beyond_the_optimiser(world):
        raise InputError(f"highest_cost does not allow for {given}; leave that out")
    if world.process == "diffusion" and not world.search_time:
        raise InputError("search_time must be above 0: with free males, brief glances always pay")
    # The answer does not depend on the given cost, which only sets where the optimiser starts.
    rough = world.quality_sd / (world.search_time + 2 + (world.noise_sd / world.quality_sd) ** 2)
    return Tuner(world.replace(cost=rough)).highest_cost()


def _beyond_the_optimiser(world: SearchWorld) -> str:
    """The first given value that the optimiser cannot allow for, if any."""
    usual = {"males_at_once": 1, "males_heard": 0, "bounds_centre": 0}
    given = (name for name, value in usual.items() if getattr(world, name) != value)
    return next((f"{name}={getattr(world, name):g}" for name in given), "")


def _best_strategy(world: SearchWorld, held: Collection[str]) -> Strategy:
    if world.rule in ACCUMULATORS:
        return Tuner(world, held).best() | ({"gain": world.gain} if world.rule == "abc" else {})
    if held:  # the other rules have one parameter at most
        return {name: getattr(world, name) for name in held}
    if world.rule == "threshold":
        return {"threshold": Threshold(world).best_threshold()}
    if world.rule == "best-of-n":
        return {"sample_size": BestOfN(world).best_size()}
    return {}


def _remark(best: Assessment, payoff: float, held: Collection[str]) -> str:
    """What is unusual about this optimum, if anything."""
    world = best.world
    takes_anyone = isinstance(best, Diffusion) and best.meeting().acceptance > 1 - 1e-12
    if takes_anyone or (isinstance(best, NoChoice) and world.rule != "random"):
        given = "with the held values " if held else ""
        return f"no choice: {given}she does best to accept the first male unseen"
    if payoff < (unseen := NoChoice(world).outcomes()["payoff"]):
        why = "the held values make her look" if held else "this rule must look"
        return f"no choice (rule=random) pays more, {unseen:.6g}, but {why}"
    if isinstance(best, Walk) and world.bound < 1e-5 * best.evidence.spread:
        return "the bound is all but zero, so one look decides, as under rule=threshold"
    if isinstance(best, Walk) and 1 - 1e-5 < abs(best.evidence.start) / world.bound < 1:
        return "the start lies just inside a bound; if you round it, add first_look=true"
    if isinstance(best, Diffusion) and not world.search_time and not held:
        return "males cost nothing to find, so ever shorter glances at ever more of them pay"
    if isinstance(best, BestOfN) and world.sample_size == MOST_COMPARED and not held:
        return "sample_size is at its limit, and a larger sample would pay more"
    return ""
