"""The best strategy for each rule in an endless pool, from theory."""

from abm.errors import InputError
from abm.search.parameters import SearchWorld
from analysis.results.theory import Optimum
from analysis.search.assessment import Assessment
from analysis.search.classic import MOST_COMPARED, BestOfN, NoChoice, Threshold
from analysis.search.diffusion import Diffusion
from analysis.search.theory import ACCUMULATORS, assess
from analysis.search.tuning import Strategy, Tuner
from analysis.search.walk import Walk


def optimize(world: SearchWorld) -> Optimum:
    """The strategy with the highest expected payoff. `gain` only sets the scale, so is held."""
    strategy = _best_strategy(world)
    best = assess(world.replace(**strategy))
    outcomes = best.outcomes()
    notes = [_remark(best, outcomes["payoff"])]
    if world.males:
        notes.append("this is the best strategy for an endless pool, without competition")
    return Optimum(strategy, outcomes, "; ".join(filter(None, notes)))


def highest_cost(world: SearchWorld) -> float:
    """The cost of time above which no strategy of this abc or obc rule beats no choice."""
    if world.rule not in ACCUMULATORS:
        raise InputError(f"rule must be one of {', '.join(ACCUMULATORS)}, got {world.rule}")
    if world.process == "diffusion" and not world.search_time:
        raise InputError("search_time must be above 0: with free males, brief glances always pay")
    # The answer does not depend on the given cost, which only sets where the climb starts.
    rough = world.quality_sd / (world.search_time + 2 + (world.noise_sd / world.quality_sd) ** 2)
    return Tuner(world.replace(cost=rough)).highest_cost()


def _best_strategy(world: SearchWorld) -> Strategy:
    if world.rule in ACCUMULATORS:
        held: Strategy = {"gain": world.gain} if world.rule == "abc" else {}
        return Tuner(world).best() | held
    if world.rule == "threshold":
        return {"threshold": Threshold(world).best_threshold()}
    if world.rule == "best-of-n":
        return {"sample_size": BestOfN(world).best_size()}
    return {}


def _remark(best: Assessment, payoff: float) -> str:
    """What is unusual about this optimum, if anything."""
    world = best.world
    if isinstance(best, NoChoice) and world.rule != "random":
        return "no choice: she does best to accept the first male unseen"
    if payoff < (unseen := NoChoice(world).outcomes()["payoff"]):
        return f"no choice (rule=random) pays more, {unseen:.6g}, but this rule must look"
    if isinstance(best, Walk) and world.bound < 1e-5 * best.evidence.spread:
        return "the bound is all but zero, so one look decides, as under rule=threshold"
    if isinstance(best, Walk) and 1 - 1e-5 < abs(best.evidence.start) / world.bound < 1:
        return "the start lies just inside a bound; if you round it, add first_look=true"
    if isinstance(best, Diffusion) and not world.search_time:
        return "males cost nothing to find, so ever shorter glances at ever more of them pay"
    if isinstance(best, BestOfN) and world.sample_size == MOST_COMPARED:
        return "sample_size is at its limit, and a larger sample would pay more"
    return ""
