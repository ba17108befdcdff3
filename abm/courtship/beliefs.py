"""What a learner believes: the mean attractiveness of refusing and of accepting females."""

from typing import Literal, Self

from pydantic import model_validator

from abm.compiler.sources import rule
from abm.courtship.agents import MaleFly
from abm.courtship.full_model import true_threshold
from abm.courtship.parameters import MOST_MEMORY, CourtshipWorld
from abm.courtship.policy import ACCEPTING_MEAN, REFUSING_MEAN, optimal_threshold
from abm.courtship.population import cross_section
from abm.engine.parameters import derived, parameter


class Learner(MaleFly):
    """A male who estimates the mean attractiveness of both kinds of female."""

    refusing_mean: float  # u
    accepting_mean: float  # v
    refusing_count: float = 1.0  # n_U; it starts at initial_count
    accepting_count: float = 1.0  # n_V


class LearnerWorld(CourtshipWorld):
    """A learner's own parameters, and the chosen reading of his equations put into numbers."""

    initial_count: float = parameter(
        1.0, "observations that each of his first two estimates counts as", symbol="n0",
        strategy=True, ge=1, le=MOST_MEMORY, usual=(1, 10),
    )  # fmt: skip
    population_model: Literal["limit", "full"] = parameter(
        "limit", "the females that he assumes: the limit population, or the full model at the "
        "true beta and gamma", strategy=True,
    )  # fmt: skip

    @property
    def assumes_limit(self) -> bool:
        return self.population_model == "limit" or self.limit_population

    @derived
    def innate_refusing_mean(self) -> float:
        """u in the population that he assumes."""
        if self.assumes_limit:
            return REFUSING_MEAN
        return cross_section(self.beta, self.gamma).means[0]

    @derived
    def innate_accepting_mean(self) -> float:
        """v in that population."""
        if self.assumes_limit:
            return ACCEPTING_MEAN
        return cross_section(self.beta, self.gamma).means[1]

    @derived
    def innate_ratio(self) -> float:
        """l = v / u (eq. 17)."""
        return self.innate_accepting_mean / self.innate_refusing_mean

    @derived
    def innate_ratio_inverted(self) -> float:
        """1 / l, which saves a division at each encounter."""
        return 1 / self.innate_ratio

    @derived
    def initial_scale(self) -> float:
        """His first beliefs over the innate means: those that make his initial threshold best."""
        if self.assumes_limit:
            best = optimal_threshold(self.waste)
        else:
            best = true_threshold(self.beta, self.gamma, self.waste)
        return self.initial_threshold / best if best > 1e-30 else 1.0

    @derived
    def stepwise(self) -> bool:
        """Whether each correction is added to his last threshold (eq. 23)."""
        return self.reading in ("printed", "step_memory")

    @derived
    def uncourted_moves_both(self) -> bool:
        """Whether a female of unknown state counts as one of each kind (eq. 16)."""
        return self.reading in ("printed", "reexpanded")

    @derived
    def ignores_uncourted(self) -> bool:
        return self.reading == "ignore_uncourted"

    @derived
    def forgetting(self) -> float:
        """The least weight that the latest female gets, however many he has met."""
        return 0.0 if self.reading == "step_memory" else max(1 - self.memory, 0.0)

    @derived
    def averaging_weight(self) -> float:
        """Her further weight, times their number. Above 1 it is reciprocal to his memory."""
        if self.memory <= 1 or self.reading == "step_memory":
            return self.memory
        return 1 / self.memory

    @derived
    def even_knowledge(self) -> float:
        """The part of k in eq. 19 that is constant."""
        return self.knowledge / 2 if self.reading == "half_knowledge" else 0.0

    @derived
    def earned_knowledge(self) -> float:
        """The part of k that grows with the share of his encounters that were matings."""
        return 0.0 if self.reading == "half_knowledge" else self.knowledge

    @model_validator(mode="after")
    def _memory_is_within_the_counts(self) -> Self:
        if self.memory > self.initial_count:
            raise ValueError(
                f"memory={self.memory} needs initial_count={self.memory} or more (it is "
                f"{self.initial_count:g}): the paper limits memory to the number of observations "
                "behind each of his estimates"
            )
        return self


@rule
def update_beliefs(me: Learner, world: LearnerWorld) -> tuple[float, float]:
    """Move his two means by memory and by innate knowledge, and give how far each moved."""
    if me.encounters == 1:
        me.refusing_mean = world.initial_scale * world.innate_refusing_mean
        me.accepting_mean = world.initial_scale * world.innate_accepting_mean
        me.refusing_count = me.accepting_count = world.initial_count
    if not has_noticed(me, world):
        return 0.0, 0.0
    u, v, x = me.refusing_mean, me.accepting_mean, me.attractiveness
    # Memory. Eq. 15 as printed gives this weight to the old mean, the reverse of averaging.
    if me.mated or (world.uncourted_moves_both and not me.courted):
        me.accepting_count += 1
        v += (world.forgetting + world.averaging_weight / me.accepting_count) * (x - v)
    if not me.mated:  # an uncourted female would nearly always have refused
        me.refusing_count += 1
        u += (world.forgetting + world.averaging_weight / me.refusing_count) * (x - u)
    # Knowledge draws the two means towards v = l u (eqs 18 to 20).
    success = me.accepting_count / (me.refusing_count + me.accepting_count)
    trust = world.even_knowledge + world.earned_knowledge * success
    pull = trust * (v * world.innate_ratio_inverted - u)
    u, v = u + pull, v - world.innate_ratio * pull
    moved = u - me.refusing_mean, v - me.accepting_mean
    me.refusing_mean, me.accepting_mean = u, v
    return moved


@rule
def has_noticed(me: Learner, world: LearnerWorld) -> bool:
    """Whether he learns from this female."""
    return not world.ignores_uncourted or me.courted
