"""The expected outcomes of a search, for every rule that has a theory."""

from functools import lru_cache

from abm.search.parameters import SearchWorld
from analysis.results.theory import NoTheoryError, Theory
from analysis.search.assessment import Assessment
from analysis.search.classic import BestOfN, NoChoice, Threshold
from analysis.search.diffusion import Diffusion
from analysis.search.evidence import evidence
from analysis.search.policy import BestPolicy, policy_for
from analysis.search.walk import Walk

ACCUMULATORS = ("abc", "obc", "obc_plugin", "obc_mixed")
_CLASSIC: dict[str, type[Assessment]] = {
    "random": NoChoice,
    "threshold": Threshold,
    "best-of-n": BestOfN,
}


def assess(world: SearchWorld) -> Assessment:
    """The theory of meeting one male of an endless pool."""
    if world.rule not in (*ACCUMULATORS, *_CLASSIC, "optimal"):
        raise NoTheoryError(f"rule {world.rule} has no theory")
    return _assess(world)


@lru_cache(maxsize=4)  # a plot asks several questions of one world
def _assess(world: SearchWorld) -> Assessment:
    if world.rule in _CLASSIC:
        return _CLASSIC[world.rule](world)
    if world.rule == "optimal":
        return NoChoice(world) if policy_for(world).no_choice else BestPolicy(world)
    if evidence(world).start >= world.bound and not world.first_look:
        return NoChoice(world)
    return Diffusion(world) if world.process == "diffusion" else Walk(world)


def theory(world: SearchWorld) -> Theory:
    """The exact mean of each outcome per female. Raises NoTheoryError where there is none."""
    assessment = assess(world)
    endless = assessment.outcomes()
    if not world.males:
        return Theory(endless)
    exact = _exact_in_a_pool(assessment)
    scope = "no other exact theory" if exact else "no exact theory"
    note = f"a finite pool has {scope}, since each mating changes the males on offer"
    return Theory(exact, note=note, yardstick=endless, yardstick_name="endless pool")


def _exact_in_a_pool(assessment: Assessment) -> dict[str, float]:
    """What follows when no male is too poor to be taken, so that one sex is used up."""
    world, unseen = assessment.world, isinstance(assessment, NoChoice)
    exact = {}
    if unseen or isinstance(assessment, BestOfN):
        exact["unmated"] = max(0.0, 1 - world.males / world.females)
        if unseen or world.females >= world.males:
            exact["mate_quality"] = world.mean_quality
    if unseen:
        exact["looks"] = 0.0
    return exact
