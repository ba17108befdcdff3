"""What a learner believes: the mean attractiveness of refusing and of accepting females."""

from abm.compiler.sources import rule
from abm.courtship.agents import MaleFly
from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import ACCEPTING_MEAN, MEAN_RATIO, REFUSING_MEAN, optimal_threshold
from abm.engine.parameters import derived


class Learner(MaleFly):
    """A male who estimates the mean attractiveness of both kinds of female."""

    refusing_mean: float  # u
    accepting_mean: float  # v
    refusing_count: float = 1.0  # n_U; what he starts with counts as one observation
    accepting_count: float = 1.0  # n_V


class LearnerWorld(CourtshipWorld):
    """A world with the chosen reading of the learning equations put into numbers."""

    @derived
    def initial_scale(self) -> float:
        """His first beliefs over the true means: those that make his initial threshold best."""
        best = optimal_threshold(self.waste)
        return self.initial_threshold / best if best > 1e-30 else 1.0

    @derived
    def stepwise(self) -> bool:
        return self.reading == "step_memory"

    @derived
    def ignores_uncourted(self) -> bool:
        return self.reading == "ignore_uncourted"

    @derived
    def forgetting(self) -> float:
        """The least weight that the latest female gets, however many he has met."""
        return 0.0 if self.stepwise else 1 - self.memory

    @derived
    def even_knowledge(self) -> float:
        """The part of k in eq. 19 that is constant."""
        return self.knowledge / 2 if self.reading == "half_knowledge" else 0.0

    @derived
    def earned_knowledge(self) -> float:
        """The part of k that grows with the share of his encounters that were matings."""
        return 0.0 if self.reading == "half_knowledge" else self.knowledge


@rule
def update_beliefs(me: Learner, world: LearnerWorld) -> tuple[float, float]:
    """Move his two means by memory and by innate knowledge, and give how far each moved."""
    if me.encounters == 1:
        me.refusing_mean = world.initial_scale * REFUSING_MEAN
        me.accepting_mean = world.initial_scale * ACCEPTING_MEAN
    if not has_noticed(me, world):
        return 0.0, 0.0
    u, v = me.refusing_mean, me.accepting_mean
    # Memory. Eq. 15 as printed gives this weight to the old mean, the reverse of averaging.
    if me.mated:
        me.accepting_count += 1
        v += (world.forgetting + world.memory / me.accepting_count) * (me.attractiveness - v)
    else:  # an uncourted female is filed as refusing, which she nearly always is
        me.refusing_count += 1
        u += (world.forgetting + world.memory / me.refusing_count) * (me.attractiveness - u)
    # Knowledge draws the two means towards v = l u (eqs 18 to 20).
    success = me.accepting_count / (me.refusing_count + me.accepting_count)
    pull = (world.even_knowledge + world.earned_knowledge * success) * (v * (1 / MEAN_RATIO) - u)
    u, v = u + pull, v - MEAN_RATIO * pull
    moved = u - me.refusing_mean, v - me.accepting_mean
    me.refusing_mean, me.accepting_mean = u, v
    return moved


@rule
def has_noticed(me: Learner, world: LearnerWorld) -> bool:
    """Whether he learns from this female."""
    return not world.ignores_uncourted or me.courted
