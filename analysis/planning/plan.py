"""A planned comparison of two stimuli: its design, its test and how females should respond."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import model_validator
from scipy.special import ndtri

from abm.chorus.parameters import Preferences
from abm.engine.parameters import Parameters, parameter
from abm.errors import InputError
from analysis.estimation.probability import log_traditional, log_two_callers
from analysis.planning.saved_fit import FITTED_EXTRAS, expectations

Design = Literal["one-choice", "two-choice", "referent"]
DESIGNS: tuple[Design, ...] = get_args(Design)


class Plan(Parameters):
    """What `power` and `sample_size` take. Preferences are in SDs of noise above the threshold."""

    design: Design = parameter("two-choice", "how the two stimuli are compared")
    preferences: Preferences = parameter(None, "preferences for the two stimuli")
    names: tuple[str, str] = parameter(("A", "B"), "what the two stimuli are called")
    share: float | None = parameter(
        None, "share of responders who take the first stimulus in a two-choice test", gt=0, lt=1
    )
    response_rate: float | None = parameter(
        None, "share of females who respond in that test; all, if not given", gt=0, le=1
    )
    shared_noise: float = parameter(0.0, "share of the noise common to both stimuli", ge=0, lt=1)
    shift: float = parameter(0.0, "rise of the threshold in two-choice tests", ge=-100, le=100)
    gain: float = parameter(1.0, "how much sharper two-choice tests are", ge=0.001, le=1000)
    # The paper prints 1.24 for a referent that 90% recognise, which is 1.28.
    referent: float = parameter(float(ndtri(0.9)), "preference for the referent", ge=-40, le=40)
    non_responders: Literal["replaced", "dropped", "pooled"] = parameter(
        "replaced", "what the referent design does with females who do not respond"
    )
    alpha: float = parameter(0.05, "significance level", ge=1e-6, le=0.5)
    one_sided: bool = parameter(False, "test only whether the first stimulus is preferred")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.preferences is None) == (self.share is None):
            raise ValueError("give exactly one of preferences (such as 1,0.5), share and fit")
        if self.preferences is not None:
            if len(self.preferences) != 2:
                raise ValueError(
                    f"preferences must be two numbers, such as 1,0.5; got {len(self.preferences)}"
                )
            if self.response_rate is not None:
                raise ValueError("preferences already fix the response rate; give it with a share")
        if self.design not in self.designs:
            raise ValueError(
                f"the {self.design} design depends on how often females respond; give preferences, "
                "or a response rate below 1"
            )
        return self

    @property
    def is_anchored(self) -> bool:
        """Whether the preferences are known: a share alone tells a difference but no level."""
        return self.preferences is not None or (self.response_rate or 1) < 1

    @property
    def designs(self) -> tuple[Design, ...]:
        """The designs that can be planned."""
        return DESIGNS if self.is_anchored else ("two-choice",)

    def head_to_head(self) -> tuple[float, float]:
        """The first stimulus's share and the response rate, when the two are played together."""
        if self.share is not None:
            return self.share, self.response_rate or 1.0
        return self.contest(*self.strengths())

    def contest(self, z_a: float, z_b: float) -> tuple[float, float]:
        """The first's share and the response rate for any two preferences."""
        return _contest(*self.together(z_a, z_b), self.shared_noise)

    def together(self, z_a: float, z_b: float) -> tuple[float, float]:
        """Two preferences as they act in a two-choice test."""
        return self.gain * (z_a - self.shift), self.gain * (z_b - self.shift)

    def strengths(self) -> tuple[float, float]:
        """The two preferences, as given or as implied by the share and the response rate."""
        if self.preferences is not None:
            return self.preferences[0], self.preferences[1]
        z_a, z_b = _implied(*self.head_to_head(), self.shared_noise)
        return z_a / self.gain + self.shift, z_b / self.gain + self.shift


def _contest(z_a: float, z_b: float, shared_noise: float) -> tuple[float, float]:
    share = math.exp(log_traditional(z_a, z_b, shared_noise)[0])
    return share, -math.expm1(log_two_callers(z_a, z_b, shared_noise)[2])


@lru_cache
def _implied(share: float, rate: float, shared_noise: float) -> tuple[float, float]:
    """The inverse of `_contest`."""
    from scipy.optimize import brentq

    def pair(gap: float) -> tuple[float, float]:
        reach = abs(gap) + 40
        level = brentq(lambda z: _contest(z + gap, z - gap, shared_noise)[1] - rate, -reach, reach)
        return level + gap, level - gap

    return pair(brentq(lambda gap: _contest(*pair(gap), shared_noise)[0] - share, -30, 30))


def make_plan(
    fit: str | Path | None = None, stimuli: Any = None, group: str | None = None, **settings: Any
) -> Plan:
    """A plan from its settings, and from two `stimuli` of a saved `fit` if one is given."""
    if fit is None:
        if stimuli is not None or group is not None:
            raise InputError("stimuli and group pick from a saved fit; give the fit too")
        return Plan(**settings)
    if settings.get("preferences") is not None or settings.get("share") is not None:
        raise InputError("give exactly one of preferences (such as 1,0.5), share and fit")
    for name in FITTED_EXTRAS:
        if name in settings:
            raise InputError(f"a saved fit fixes {name}; refit with another --model to change it")
    return Plan(**settings | expectations(Path(fit).expanduser(), stimuli, group))
