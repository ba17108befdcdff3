"""Mate search in the catalogue of models, with what `evolve` needs to know of it."""

from dataclasses import replace
from typing import Any

from abm.errors import InputError
from abm.search.model import MateSearch
from abm.search.parameters import HUGE, SearchWorld
from analysis.results.catalogue import register_model
from analysis.results.result import Result
from analysis.results.theory import NoTheoryError, Selection
from analysis.search.classic import NoChoice
from analysis.search.optimum import optimize_as_given
from analysis.search.theory import ACCUMULATORS, theory_as_given, theory_with_sds

MOST_DEFAULT_LIVES = 64
FEWEST_DEFAULT_GENERATIONS, MOST_DEFAULT_GENERATIONS = 1000, 3000


def selection(world: SearchWorld) -> Selection:
    """A rule is compared with its own best strategy or, without one, the best of all policies."""
    # Under abc, gain only sets the scale of the bound and the start. The obc strategy of the
    # paper has equal bounds.
    held = ("gain", "bounds_centre") if world.rule in ACCUMULATORS else ()
    known = Selection(held=held)
    if world.males:
        note = "females compete, so theory has no optimum and selection need not raise mean payoff"
        return replace(known, lives=2, generations=300, note=note)
    unchoosy = NoChoice(world).outcomes()["payoff"]
    known = replace(known, unchoosy=unchoosy)
    if world.males_at_once > 1:  # rivals can take her past the best policy for single males
        return replace(known, note="theory has no optimum for several males at once")
    try:
        best = optimize_as_given(world, ())
    except NoTheoryError:
        try:
            informed = world.model_copy(update={"rule": "optimal", "males_heard": 0})
            ceiling = theory_as_given(informed)
        except (NoTheoryError, InputError) as error:  # the best policy has limits of its own
            return replace(known, note=f"theory has no optimum here: {error}")
        if "payoff" not in ceiling.values:
            return replace(known, note=f"theory has no optimum here: {ceiling.note}")
        return replace(known, best=ceiling.values["payoff"], best_name="optimal policy")
    payoff = best.outcomes["payoff"]
    if payoff <= unchoosy:  # any strategy that accepts at once is as good as another
        return replace(known, best=payoff, note=best.note)
    # The less that choosing gains, the more lives it takes for selection to see a difference.
    # Progress grows with the generations but only with the root of the lives, so those are capped.
    needed = max(round(10 * world.quality_sd / (payoff - unchoosy)), known.lives)
    lives = min(needed, MOST_DEFAULT_LIVES)
    generations = int(round(known.generations * needed / MOST_DEFAULT_LIVES, -2))
    generations = min(max(generations, FEWEST_DEFAULT_GENERATIONS), MOST_DEFAULT_GENERATIONS)
    return replace(known, lives=lives, generations=generations, optimum=best.strategy, best=payoff)


def plot(result: Result) -> Any:
    from analysis.search.plots import plot_result  # matplotlib is slow to import

    return plot_result(result)


register_model(
    MateSearch,
    theory=theory_as_given,
    optimize=optimize_as_given,
    plot=plot,
    theory_of_run=lambda result: theory_with_sds(result.world),
    selection=selection,
    before_tuning={"bound": HUGE},  # which has room for any start
)
