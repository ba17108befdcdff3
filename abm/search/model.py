"""The mate search model."""

import inspect
from dataclasses import replace

from abm.engine.design import Design, Partners
from abm.engine.model import Model
from abm.engine.outcomes import SHARE, Mean
from abm.errors import InputError
from abm.search.agents import (
    Female,
    Male,
    compete,
    end_search,
    join_the_pool,
    listen_and_set_out,
    search,
    search_rule,
    set_out,
)
from abm.search.parameters import SearchWorld
from abm.search.race import Comparer, compete_in_groups, search_in_groups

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
        _check_rule(world)
        in_groups = world.males_at_once > 1
        kind, act = (Comparer, search_in_groups) if in_groups else (Female, search)
        born = listen_and_set_out if world.males_heard else set_out
        endless = Design(
            kind, world.females, act, OUTCOMES, born=born, at_end=end_search,
            replicates=world.replicates, max_time=world.max_time,
        )  # fmt: skip
        if not world.males:
            return endless
        return replace(
            endless,
            act=compete_in_groups if in_groups else compete,
            partners=Partners(Male, world.males, born=join_the_pool),
            coupled=True,
            note=(
                "payoff and unmated count all females, and the rest only the mated; the last can "
                "wait long among males whom they reject, so set max_time to your season's length"
            ),
        )


def _check_rule(world: SearchWorld) -> None:
    """Refuse the parameters that have no clear meaning under this rule."""
    for rule in search_rule.rules.get(world.rule, []):
        if world.males_heard and not rule.reads("threshold_shift"):
            remedy = "leave males_heard out"
            if "threshold" in rule.uses:
                remedy = "write world.threshold + me.threshold_shift for world.threshold"
            raise InputError(
                f"males_heard moves her own threshold, which rule {rule.name} does not use; "
                + remedy
            )
        if world.males_at_once == 1 or issubclass(rule.animal, Comparer):
            continue
        if rule.name == "best-of-n":
            raise InputError("rule best-of-n compares males one by one; leave males_at_once out")
        own = (kind for kind in rule.animal.__mro__ if not issubclass(Comparer, kind))
        for name in (name for kind in own for name in inspect.get_annotations(kind)):
            raise InputError(
                f"with males_at_once={world.males_at_once}, the field {name!r} of rule {rule.name} "
                f"could be about one male or all; derive {rule.animal.__name__} from "
                "search.Comparer, and keep what is about one male in an array, at me.focus"
            )
