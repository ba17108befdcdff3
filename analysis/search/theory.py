"""The expected outcomes of a search, for every rule that has a theory."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from abm.search.parameters import SearchWorld
from analysis.results.theory import NoTheoryError, Theory
from analysis.search.assessment import Assessment
from analysis.search.classic import BestOfN, NoChoice, Threshold
from analysis.search.diffusion import Diffusion
from analysis.search.evidence import evidence
from analysis.search.experience import Experience
from analysis.search.policy import BestPolicy, policy_for
from analysis.search.race import Passages, Race
from analysis.search.walk import Walk

ACCUMULATORS = ("abc", "obc", "obc_plugin", "obc_mixed")
_CLASSIC: dict[str, type[Assessment]] = {
    "random": NoChoice,
    "threshold": Threshold,
    "best-of-n": BestOfN,
}


def assess(world: SearchWorld) -> Assessment:
    """The theory of meeting a male, or a group, of an endless pool."""
    check_has_theory(world)  # first, since a user's world may not be hashable
    return _shared_assessment(world)


def check_has_theory(world: SearchWorld) -> None:
    if world.rule not in (*ACCUMULATORS, *_CLASSIC, "optimal"):
        raise NoTheoryError(f"rule {world.rule} has no theory")


def first_meeting(world: SearchWorld) -> Assessment:
    """As `assess`, but counting each female once, however many males she would go on to meet."""
    return _new_assessment(world, first=True) if world.males_heard else assess(world)


def _new_assessment(world: SearchWorld, first: bool = False) -> Assessment:
    one = one_male(world)
    if isinstance(one, NoChoice):  # neither rivals nor experience change what she does
        return one
    if world.males_heard:
        return Experience(one, first)
    return Race(one, Passages(one).moments()) if world.males_at_once > 1 else one


def one_male(world: SearchWorld) -> Assessment:
    """The theory of a male who is alone before a female who has heard no others."""
    check_has_theory(world)
    if world.rule in _CLASSIC:
        return _CLASSIC[world.rule](world)
    if world.rule == "optimal":
        return NoChoice(world) if policy_for(world).no_choice else BestPolicy(world)
    if evidence(world).start >= world.bound and not world.first_look:
        return NoChoice(world)
    return Diffusion(world) if world.process == "diffusion" else Walk(world)


_shared_assessment = lru_cache(maxsize=4)(_new_assessment)  # a plot asks several things of a world


def theory(world: SearchWorld) -> Theory:
    """The exact mean of each outcome if nobody is cut off, or else NoTheoryError."""
    assessment = assess(world)
    endless = assessment.outcomes()
    if not world.males:
        return Theory(endless)
    exact = _exact_in_a_pool(assessment)
    scope = "no other exact theory" if exact else "no exact theory"
    note = f"a finite pool has {scope}, since each mating changes the males on offer"
    return Theory(exact, note=note, yardstick=endless, yardstick_name="endless pool")


def theory_as_given(world: SearchWorld) -> Theory:
    """As `theory`, but withheld where a `max_time` of the user's would change the outcomes."""
    expected = theory(world)
    if not (expected.values and (warning := cut_off_warning(world))):
        return expected
    if has_default_max_time(world):
        return replace(expected, note="; ".join(filter(None, (expected.note, warning))))
    if world.males:
        return replace(expected, values={}, note=warning)
    return replace(expected.after_cut_off(), note=warning)


def theory_with_sds(world: SearchWorld) -> Theory:
    """The theory to score a run by. The run itself shows whether anyone was cut off."""
    if not world.males:
        assessment = _new_assessment(world)  # sds() can change the last bit of a shared one's means
        with suppress(NoTheoryError):
            sds = assessment.sds()
            return Theory(assessment.outcomes(), sds=sds)
    return theory(world)


def cut_off_warning(world: SearchWorld) -> str:
    """A warning that `max_time` may matter; empty if it cuts off under one female in a million."""
    assessment = assess(world)
    if world.males:
        # A round of searches makes one pair at least, and without choice about half of those left.
        rounds = min(world.males, world.females)
        rounds = min(rounds, 60) if isinstance(assessment, NoChoice) else rounds
        is_safe = (rounds + 1) * assessment.outcomes()["time"] < world.max_time
    else:
        is_safe = assessment.chance_of_lasting(world.max_time) < 1e-6
    if is_safe:
        return ""
    return (
        f"some females may still be searching at max_time={world.max_time:g}, "
        "and theory describes females who are never cut off"
    )


def has_default_max_time(world: SearchWorld) -> bool:
    """Whether `max_time` is only the guard against endless runs, and no deadline of the user's."""
    return world.max_time == SearchWorld(males=world.males, search_time=world.search_time).max_time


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
