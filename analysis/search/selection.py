"""Selection on searching females, and the strategy that it should find."""

from dataclasses import replace

from abm.errors import InputError
from abm.search.parameters import SearchWorld
from analysis.results.selection import Selection
from analysis.results.theory import NoTheoryError
from analysis.search.classic import NoChoice
from analysis.search.optimum import optimize
from analysis.search.theory import theory

MOST_LIVES = 256


def selection(world: SearchWorld) -> Selection:
    """A rule is held against its own best strategy or, without one, the best of all policies."""
    if world.males:
        raise InputError(
            f"evolve needs an endless pool, since an unmated female has no payoff; "
            f"got males={world.males}"
        )
    unchoosy = NoChoice(world).outcomes()["payoff"]
    known = Selection(
        held=("gain",),  # it only sets the scale of the bound and the start
        scales={"threshold": 6 * world.quality_sd},
        unchoosy=unchoosy,
    )
    try:
        best = optimize(world)
    except NoTheoryError:
        try:
            ceiling = theory(world.model_copy(update={"rule": "optimal"})).values["payoff"]
        except (NoTheoryError, InputError) as error:  # the best policy has limits of its own
            return replace(known, note=f"theory has no optimum here: {error}")
        return replace(known, best=ceiling, best_name="optimal policy")
    payoff = best.outcomes["payoff"]
    if payoff <= unchoosy:  # any strategy that accepts at once is as good as another
        return replace(known, best=payoff, note=best.note)
    # The less that choosing gains, the more lives it takes for selection to see a difference.
    lives = min(max(round(20 * world.quality_sd / (payoff - unchoosy)), known.lives), MOST_LIVES)
    return replace(known, lives=lives, optimum=best.strategy, best=payoff)
