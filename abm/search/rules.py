"""How a female decides about the male before her."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from abm.engine.parameters import derived
from abm.engine.sources import rule
from abm.search.agents import Female, accept, look, reject, search_rule, watch
from abm.search.diffusion import exit_by_diffusion
from abm.search.evidence import (
    Noisy,
    ObcWorld,
    evidence_moments,
    evidence_slope,
    log_likelihood_ratio,
)
from abm.search.parameters import SearchWorld
from abm.search.policy import Policy, best_policy

ABC = ("threshold", "start", "bound", "gain")
OBC = ("threshold", "bound")


@search_rule("abc", uses=(*ABC, "first_look"))
def abc(me: Female, world: Noisy) -> None:
    """Add up how far each impression lies above the threshold, until the sum reaches a bound."""
    if me.evidence < world.bound or world.first_look:  # a start at the bound accepts unseen
        me.evidence += world.gain * (look(me, world) - world.threshold)  # eq. 8
    judge(me, world)


@search_rule("obc", uses=(*OBC, "first_look"))
def obc(me: Female, world: ObcWorld) -> None:
    """Add up the log-odds that he is above the threshold, until the sum reaches a bound."""
    if me.evidence < world.bound or world.first_look:
        me.evidence += log_likelihood_ratio(look(me, world), world)  # eq. 5
    judge(me, world)


@rule
def judge(me: Female, world: SearchWorld) -> None:
    if me.evidence >= world.bound:
        accept(me)
    elif me.evidence <= -world.bound:
        reject(me, world)


class OptimalWorld(Noisy):
    """A world with its best policy worked out."""

    @property
    def policy(self) -> Policy:
        return best_policy(
            self.mean_quality, self.quality_sd, self.noise_sd, self.search_time, self.cost
        )

    @derived
    def initial_evidence(self) -> float:
        """Here evidence is his expected quality less what she expects from searching on."""
        return self.mean_quality - self.policy.reservation

    @derived
    def bounds(self) -> NDArray[np.float64]:
        return np.asarray(self.policy.bounds)

    @model_validator(mode="after")
    def _has_a_policy(self) -> Self:
        _ = self.policy
        return self


@search_rule("optimal", uses=())
def optimal(me: Female, world: OptimalWorld) -> None:
    """The best of all policies: Bayes' estimate of his quality, between bounds that close in."""
    if me.evidence < world.bounds[0] or me.male_looks:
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
    if look(me, world) >= world.threshold:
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


class Diffuser(Female):
    """A female whose evidence flows in continuously. Where and when it ends is drawn at once."""

    decision_time: float
    will_accept: bool


@search_rule("abc", uses=ABC, process="diffusion")
def abc_diffusion(me: Diffuser, world: Noisy) -> None:
    if me.male_looks == 0:
        drift = world.gain * (me.male_quality - world.threshold)
        foresee(me, world, drift, world.gain * world.noise_sd)
    diffuse(me, world)


@search_rule("obc", uses=OBC, process="diffusion")
def obc_diffusion(me: Diffuser, world: ObcWorld) -> None:
    if me.male_looks == 0:
        mean, variance = evidence_moments(me.male_quality, world)
        foresee(me, world, mean, math.sqrt(variance))
    diffuse(me, world)


@search_rule("obc_plugin", uses=OBC, process="diffusion")
def obc_plugin(me: Diffuser, world: ObcWorld) -> None:
    """The obc diffusion, with the drift and noise of an impression equal to his true quality."""
    if me.male_looks == 0:
        noise = evidence_slope(me.male_quality, world) * world.noise_sd
        foresee(me, world, log_likelihood_ratio(me.male_quality, world), noise)
    diffuse(me, world)


@search_rule("obc_mixed", uses=OBC, process="diffusion")
def obc_mixed(me: Diffuser, world: ObcWorld) -> None:
    """The obc diffusion, with the walk's drift but the plug-in noise, which flatters it."""
    if me.male_looks == 0:
        noise = evidence_slope(me.male_quality, world) * world.noise_sd
        foresee(me, world, evidence_moments(me.male_quality, world)[0], noise)
    diffuse(me, world)


@rule
def foresee(me: Diffuser, world: SearchWorld, drift: float, noise: float) -> None:
    me.will_accept, me.decision_time = exit_by_diffusion(
        me.stream, drift, noise, me.evidence, world.bound
    )


@rule
def diffuse(me: Diffuser, world: SearchWorld) -> None:
    """Watch him until the evidence reaches a bound."""
    remaining = me.decision_time - me.male_looks
    if world.males and remaining > 1:
        watch(me, 1.0)  # like a walker, she checks once a look that he is still free
    else:
        watch(me, remaining)
        me.evidence = world.bound if me.will_accept else -world.bound
        judge(me, world)
