"""The accumulators as the paper computes them, with evidence that flows in continuously."""

import math

from abm.compiler.sources import rule
from abm.search.agents import Female, own_threshold, search_rule, watch
from abm.search.evidence import (
    Noisy,
    ObcWorld,
    evidence_moments,
    evidence_slope,
    log_likelihood_ratio,
    marked_down,
)
from abm.search.parameters import SearchWorld
from abm.search.passage import exit_by_diffusion
from abm.search.rules import ABC, OBC, judge


class Diffuser(Female):
    """A female whose evidence flows in continuously. Where and when it ends is drawn at once."""

    decision_time: float
    will_accept: bool


@search_rule("abc", uses=ABC, process="diffusion")
def abc_diffusion(me: Diffuser, world: Noisy) -> None:
    """Add up, without pause, how far he seems above the threshold, until a bound is reached."""
    if me.male_looks == 0:
        drift = world.gain * (me.male_quality - own_threshold(me, world))
        draw_decision(me, world, drift, world.gain * world.noise_sd)
    diffuse(me, world)


@search_rule("obc", uses=OBC, process="diffusion")
def obc_diffusion(me: Diffuser, world: ObcWorld) -> None:
    """Add up log-odds without pause, with the drift and noise of the obc walk."""
    if me.male_looks == 0:
        mean, variance = evidence_moments(marked_down(me, me.male_quality), world)
        draw_decision(me, world, mean, math.sqrt(variance))
    diffuse(me, world)


@search_rule("obc_plugin", uses=OBC, process="diffusion")
def obc_plugin(me: Diffuser, world: ObcWorld) -> None:
    """The obc diffusion, with the drift and noise of an impression equal to his true quality."""
    if me.male_looks == 0:
        quality = marked_down(me, me.male_quality)
        noise = evidence_slope(quality, world) * world.noise_sd
        draw_decision(me, world, log_likelihood_ratio(quality, world), noise)
    diffuse(me, world)


@search_rule("obc_mixed", uses=OBC, process="diffusion")
def obc_mixed(me: Diffuser, world: ObcWorld) -> None:
    """The obc diffusion, with the walk's drift and the plug-in noise: probably the paper's."""
    if me.male_looks == 0:
        quality = marked_down(me, me.male_quality)
        noise = evidence_slope(quality, world) * world.noise_sd
        draw_decision(me, world, evidence_moments(quality, world)[0], noise)
    diffuse(me, world)


@rule
def draw_decision(me: Diffuser, world: SearchWorld, drift: float, noise: float) -> None:
    """Draw at once which bound his evidence will reach, and when."""
    me.will_accept, me.decision_time = exit_by_diffusion(
        me.stream, drift, noise, me.evidence, world.bound
    )


@rule
def diffuse(me: Diffuser, world: SearchWorld) -> None:
    """Watch him until the evidence reaches a bound."""
    remaining = me.decision_time - me.male_looks
    if world.males and remaining > 1:
        watch(me, 1.0)  # like a walker, she checks once a look that he is still free
    elif me.clock + remaining > world.max_time:
        watch(me, world.max_time - me.clock)
        me.clock = world.max_time  # whichever way the sum was rounded
    else:
        watch(me, remaining)
        me.evidence = world.bound if me.will_accept else -world.bound
        judge(me, world)
