"""A planned comparison of two stimuli: its design, its test and how females should respond."""

import json
import math
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import model_validator
from scipy.special import ndtri

from abm.chorus.parameters import Preferences
from abm.engine.errors import InputError, unknown
from abm.engine.parameters import Parameters, parameter
from analysis.estimation.probability import log_forced, log_traditional, log_two_callers

Design = Literal["one-choice", "two-choice", "referent"]
DESIGNS: tuple[Design, ...] = get_args(Design)
FIT_FORMAT = 1


class Plan(Parameters):
    """What `power` and `sample_size` take. Preferences are in SDs of noise above the threshold."""

    design: Design = parameter("two-choice", "how the two stimuli are compared")
    preferences: Preferences = parameter(None, "preferences for the two stimuli")
    share: float | None = parameter(
        None, "share of responders who take the first stimulus in a two-choice test", gt=0, lt=1
    )
    response_rate: float | None = parameter(
        None, "share of females who respond in that test; all, if not given", gt=0, le=1
    )
    shared_noise: float = parameter(0.0, "share of the noise common to both stimuli", ge=0, lt=1)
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
        share = math.exp(log_traditional(z_a, z_b, self.shared_noise)[0])
        return share, -math.expm1(log_two_callers(z_a, z_b, self.shared_noise)[2])

    def strengths(self) -> tuple[float, float]:
        """The two preferences, as given or as implied by the share and the response rate."""
        if self.preferences is not None:
            return self.preferences[0], self.preferences[1]
        from scipy.optimize import brentq

        share, rate = self.head_to_head()

        def pair(gap: float) -> tuple[float, float]:
            low, high = -abs(gap) - 40, abs(gap) + 40
            level = brentq(lambda z: self.contest(z + gap, z - gap)[1] - rate, low, high)
            return level + gap, level - gap

        return pair(brentq(lambda gap: self.contest(*pair(gap))[0] - share, -30, 30))


def make_plan(
    fit: str | Path | None = None, stimuli: Any = None, group: str | None = None, **settings: Any
) -> Plan:
    """A plan from its settings, with two `stimuli` of a saved `fit` as the preferences if given."""
    if fit is None:
        if stimuli is not None or group is not None:
            raise InputError("stimuli and group pick from a saved fit; give the fit too")
        return Plan(**settings)
    if settings.get("preferences") is not None or settings.get("share") is not None:
        raise InputError("give exactly one of preferences (such as 1,0.5), share and fit")
    if settings.get("shared_noise"):
        raise InputError("a saved fit's preferences assume no shared noise; give preferences")
    estimates, anchored = _pick_group(_read_fit(Path(fit).expanduser()), group)
    pair = [estimates[name] for name in _pick_stimuli(list(estimates), stimuli)]
    if not np.isfinite(pair).all():
        raise InputError("the fit has no estimate for one of these stimuli")
    if anchored:
        settings["preferences"] = pair
    else:
        settings["share"] = np.exp(log_forced(*pair)[0]).clip(1e-12, 1 - 1e-12)
    return Plan(**settings)


Group = tuple[dict[str, float], bool]  # the estimates, and whether the threshold anchors them


def _read_fit(path: Path) -> dict[str, Group]:
    path = path / "fit.json" if path.is_dir() else path
    try:
        saved = json.loads(path.read_bytes())
        version = saved.get("format", FIT_FORMAT)
        groups = {} if version != FIT_FORMAT else {
            str(group["group"]): (_estimates(group["preferences"]), group.get("anchored", True))
            for group in saved["groups"]
        }  # fmt: skip
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a fit.json written by matechoice fit --out") from None
    if version != FIT_FORMAT:
        raise InputError(f"{path} has format {version}; this version reads format {FIT_FORMAT}")
    if not groups:
        raise InputError(f"{path} holds no fitted group")
    return groups


def _estimates(preferences: dict[str, Any]) -> dict[str, float]:
    return {name: float(np.float64(value["estimate"])) for name, value in preferences.items()}


def _pick_group(groups: dict[str, Group], name: str | None) -> Group:
    if name is None and len(groups) > 1:
        raise InputError(f"the fit has several groups; give --group, one of {', '.join(groups)}")
    chosen = next(iter(groups)) if name is None else str(name)
    if chosen not in groups:
        raise unknown("group", chosen, groups)
    return groups[chosen]


def _pick_stimuli(known: list[str], given: Any) -> list[str]:
    if given is None and len(known) == 2:
        return known
    if isinstance(given, str):
        # A name may itself hold a comma, so try each as the separator.
        cuts = [i for i, letter in enumerate(given) if letter == ","]
        splits = [[given[:i].strip(), given[i + 1 :].strip()] for i in cuts]
        fallback = [name.strip() for name in given.split(",")]
        given = next((names for names in splits if set(names) <= set(known)), fallback)
    names = [str(name) for name in given or ()]
    if len(names) != 2:
        raise InputError(f"give two stimuli to compare, as --stimuli A,B, from {', '.join(known)}")
    for name in names:
        if name not in known:
            raise unknown("stimulus", name, known)
    return names
