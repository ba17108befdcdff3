"""How a female decides about the male before her."""

from abm.compiler.sources import rule
from abm.search.agents import Female, accept, look, own_threshold, reject, search_rule
from abm.search.evidence import (
    Noisy,
    ObcWorld,
    log_likelihood_ratio,
    marked_down,
)
from abm.search.parameters import SearchWorld
from abm.search.policy import OptimalWorld

ABC = ("threshold", "start", "bound", "gain")
OBC = ("threshold", "bound", "bounds_centre")


@search_rule("abc", uses=(*ABC, "first_look"))
def abc(me: Female, world: Noisy) -> None:
    """Add up how far each impression lies above the threshold, until the sum reaches a bound."""
    if me.evidence < world.bound or world.first_look:  # a start at the bound accepts unseen
        me.evidence += world.gain * (look(me, world) - own_threshold(me, world))  # eq. 8
    judge(me, world)


@search_rule("obc", uses=(*OBC, "first_look"))
def obc(me: Female, world: ObcWorld) -> None:
    """Add up the log-odds that he is above the threshold, until the sum reaches a bound."""
    if me.evidence < world.bound or world.first_look:
        me.evidence += log_likelihood_ratio(marked_down(me, look(me, world)), world)  # eq. 5
    judge(me, world)


@rule
def judge(me: Female, world: SearchWorld) -> None:
    """Accept him at the upper bound, and leave him at the lower."""
    if me.evidence >= world.bound:
        accept(me)
    elif me.evidence <= -world.bound:
        reject(me, world)


@search_rule("optimal", uses=())
def optimal(me: Female, world: OptimalWorld) -> None:
    """The best of all policies: Bayes' estimate of his quality, between bounds that close in."""
    if me.evidence < world.bounds[0] or me.male_looks:  # where choice does not pay, she never looks
        expected = me.evidence + world.mean_quality - world.initial_evidence
        surprise = look(me, world) - expected
        me.evidence += surprise / (me.male_looks + (world.noise_sd / world.quality_sd) ** 2)
    bound = world.bounds[int(me.male_looks)]
    if me.evidence >= bound:
        accept(me)
    elif me.evidence <= -bound:
        reject(me, world)


@search_rule("random")
def random(me: Female, world: SearchWorld) -> None:
    """Accept the first male unseen."""
    accept(me)


@search_rule("threshold")
def threshold(me: Female, world: SearchWorld) -> None:
    """Take one look at each male, and accept when the impression reaches the threshold."""
    if look(me, world) >= own_threshold(me, world):
        accept(me)
    else:
        reject(me, world)


class Sampler(Female):
    """A female who remembers the best male so far."""

    sampled: int
    best_impression: float
    best_quality: float
    best_male: int


@search_rule("best-of-n")
def best_of_n(me: Sampler, world: SearchWorld) -> None:
    """Take one look at each of a fixed number of males, then go back to the best."""
    impression = look(me, world)
    if me.sampled == 0 or impression > me.best_impression:
        me.best_impression, me.best_quality, me.best_male = impression, me.male_quality, me.male
    me.sampled += 1
    if me.sampled < world.sample_size:
        reject(me, world)
    else:
        me.male_quality, me.male = me.best_quality, me.best_male
        me.sampled = 0  # in a finite pool he may be gone, and she starts again
        accept(me)
