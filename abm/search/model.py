"""The mate search model."""

from dataclasses import replace

import abm.search.diffusion  # noqa: F401  (registers the built-in rules, the walks first)
from abm.engine.design import Design, Partners
from abm.engine.model import Model
from abm.engine.outcomes import SHARE, Mean
from abm.search.agents import (
    Female,
    Male,
    compete,
    end_search,
    join_the_pool,
    search,
    search_rule,
    set_out,
)
from abm.search.parameters import SearchWorld

OUTCOMES = (
    Mean("mate_quality", "quality of her mate", "quality", among="mated"),
    Mean("time", "time until she mates", "looks", field="clock", among="mated"),
    Mean("payoff", "mate quality less the cost of time, over all", "quality", among="search_over"),
    Mean("males_met", "males that she meets", "males", among="mated"),
    Mean("looks", "time spent assessing males", "looks", among="mated"),
    Mean("unmated", "females left without a mate", SHARE, "mated", among=None, negated=True),
)


class MateSearch(Model[SearchWorld]):
    """Females who accumulate noisy evidence about males (Castellano 2015).

    Examples
    --------
    >>> from matechoice import MateSearch
    >>> model = MateSearch(females=200, rule="abc", bound=4, rng=1)
    >>> model.run_model()
    >>> model.outcomes["unmated"].value
    0.0
    """

    name = "search"
    world_class = SearchWorld
    rulebook = search_rule

    @staticmethod
    def design(world: SearchWorld) -> Design:
        endless = Design(
            Female, world.females, search, OUTCOMES, born=set_out, at_end=end_search,
            replicates=world.replicates, max_time=world.max_time,
        )  # fmt: skip
        if not world.males:
            return endless
        return replace(
            endless,
            act=compete,
            partners=Partners(Male, world.males, born=join_the_pool),
            coupled=True,
            note=(
                "payoff and unmated count all females, and the rest only the mated; the last can "
                "wait long among males whom they reject, so set max_time to your season's length"
            ),
        )
