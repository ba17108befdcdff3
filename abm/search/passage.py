"""Where and when a diffusion between two bounds ends, sampled exactly, with no time step.

Evidence hops across the widest symmetric interval that fits between the bounds. The side that it
leaves by is independent of the time that it takes, and that time is Devroye's (2009) J*(1, c), as
in Pólya-Gamma sampling.
"""

import math

from abm.compiler.sources import rule
from abm.engine.stream import Stream

SPLIT = 0.64  # below this the density's series for short times converges faster
STRONGEST_PULL = 1e60  # beyond this, noise changes no digit of the time, and squares overflow


@rule
def exit_by_diffusion(
    stream: Stream, drift: float, noise: float, start: float, bound: float
) -> tuple[bool, float]:
    """Whether evidence from `start` reaches +`bound` before -`bound`, and how long it takes."""
    if abs(start) >= bound:
        return start > 0, 0.0
    if not (noise > 0 and abs(drift) / noise * (bound / noise) < STRONGEST_PULL):
        distance = bound - start if drift > 0 else bound + start
        return drift > 0, distance / abs(drift) if drift else math.inf
    # The two distances are tracked, not the position, so that arrival is exact.
    above, below, time = (bound - start) / noise, (bound + start) / noise, 0.0
    speed = drift / noise
    while above > 0 and below > 0:
        reach = min(above, below)
        time += reach * reach * _hop_time(stream, abs(speed) * reach)
        rises = stream.uniform() * (1 + math.exp(min(-2 * speed * reach, 700.0))) < 1
        hop = reach if rises else -reach
        above, below = above - hop, below + hop
    return above <= 0, time


def _hop_time(stream: Stream, pull: float) -> float:
    """The time that unit noise with drift `pull` takes to leave (-1, 1).

    Proposals come from the first term of the density's series, on each side of `SPLIT`. The short
    side's is drawn from a wider law and thinned, which saves working out its mass.
    """
    rate = math.pi**2 / 8 + pull * pull / 2
    weak = pull < 1 / SPLIT
    # The masses of the two proposals, relative to exp(-pull) when the pull is strong.
    long_mass = math.pi / 2 / rate * math.exp((0.0 if weak else pull) - rate * SPLIT)
    short_mass = 4 * math.sqrt(SPLIT / (2 * math.pi)) * math.exp(-0.5 / SPLIT) if weak else 2.0
    while True:
        if stream.uniform() * (long_mass + short_mass) < long_mass:
            time = SPLIT + stream.exponential() / rate
            if _under_the_density(stream.uniform(), math.pi**2 * time / 2):
                return time
        elif weak:
            excess = stream.exponential()  # of a normal tail, whose inverse square is the time
            time = SPLIT / (1 + SPLIT * excess) ** 2
            thinning = math.exp((SPLIT * excess * excess + pull * pull * time) / 2)
            if _under_the_density(stream.uniform() * thinning, 2 / time):
                return time
        else:
            time = _inverse_gaussian(stream, 1 / pull)
            if time < SPLIT and _under_the_density(stream.uniform(), 2 / time):
                return time


def _under_the_density(level: float, decay: float) -> bool:
    """Whether `level` is below 1 - 3 exp(-2 decay) + 5 exp(-6 decay) - ..., term by term."""
    if level < 0.994:  # the second term is never more than 0.006
        return True
    total, term = 1.0, 0
    while True:
        term += 1
        size = (2 * term + 1) * math.exp(-term * (term + 1) * decay)
        total += -size if term % 2 else size
        if term % 2 and level <= total:
            return True
        if not term % 2 and level > total:
            return False


def _inverse_gaussian(stream: Stream, mean: float) -> float:
    """An inverse Gaussian draw with shape 1 (Michael, Schucany & Haas 1976)."""
    half = mean * stream.normal() ** 2 / 2
    ratio = 1 + half + math.sqrt(half * (2 + half))
    return mean / ratio if stream.uniform() * (1 + ratio) < ratio else mean * ratio
