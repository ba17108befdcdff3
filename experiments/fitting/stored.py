"""What a fit says of its animals, in one form, whether it is in memory or in a fit.json."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.preferences.joint import joint_fit
from analysis.preferences.scoring import Z_95
from experiments.fitting import FIT_FORMAT
from experiments.output import Printable, expand_home

_SDS = ("preference_sd", "threshold_sd")


@dataclass(frozen=True)
class FittedGroup:
    """One group's estimates, in SDs of the chooser's noise. What is not finite is NaN."""

    name: str
    preferences: dict[str, float]  # empty if only traits describe the stimuli
    extras: dict[str, float]  # shift, gain or shared_noise
    anchored: bool  # 0 is the threshold; otherwise only differences are known
    # The SDs of an animal's lasting deviations, in her preference for each stimulus and in her
    # threshold. They are 0 if not fitted, and if `unbounded`: the preferences then include them.
    preference_sd: float
    threshold_sd: float
    unbounded: bool  # animals were so consistent that these SDs have no finite estimate
    predictors: str | None  # the formula, at whose baseline the preferences hold
    saved: Mapping[str, Any]  # the group's whole object in fit.json
    model: str

    @property
    def estimates(self) -> Floats:
        """The preferences, then the extras, then `preference_sd` and `threshold_sd`."""
        sds = self.preference_sd, self.threshold_sd
        return np.array([*self.preferences.values(), *self.extras.values(), *sds])

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of `estimates`. Those that were not estimated have rows of 0."""
        known, count = self.saved["covariance"], len(self.preferences) + len(self.extras)
        matrix = self._from_intervals() if known is None else np.array(known["matrix"], float)
        sds = known["parameters"][count:] if known else []
        places = [*range(count), *(count + _SDS.index(name) for name in sds)]
        whole = np.zeros((count + len(_SDS),) * 2)
        whole[np.ix_(places, places)] = matrix
        return whole

    def _from_intervals(self) -> Floats:
        """Standard errors from the saved intervals, correlated as in a fit to the saved tallies."""
        rows = [
            {"no_response": tally["no_response"]}
            | {f"stimulus_{p}": s for p, s in zip(ascii_lowercase, tally["stimuli"], strict=False)}
            | {f"chose_{p}": n for p, n in zip(ascii_lowercase, tally["chosen"], strict=False)}
            for tally in self.saved["tallies"]
        ]
        method, reference = self.saved["method"], self.saved["reference"]
        fit = joint_fit(pd.DataFrame(rows), self.model, method=method, reference=reference)
        stimuli = fit.design.counts.stimuli
        order = [*map(stimuli.index, self.preferences), *range(len(stimuli), len(fit.estimates))]
        refitted = fit.covariance[np.ix_(order, order)]
        saved = [*self.saved["preferences"].values(), *self.saved["extras"].values()]
        low, high = np.array([[row["low"], row["high"]] for row in saved], float).T
        errors = np.sqrt(refitted.diagonal())
        ratio = np.divide(high - low, 2 * Z_95 * errors, np.zeros(len(order)), where=errors > 0)
        return np.asarray(refitted * np.outer(ratio, ratio))


def fitted_group(fit: Printable | str | Path, group: str | None = None) -> FittedGroup:
    """The named group of a fit, or its only one."""
    groups = fitted_groups(fit)
    if group is None and len(groups) > 1:
        raise InputError(f"the fit has several groups; give --group, one of {', '.join(groups)}")
    chosen = next(iter(groups)) if group is None else str(group)
    if chosen not in groups:
        raise unknown("group", chosen, groups)
    return groups[chosen]


def fitted_groups(fit: Printable | str | Path) -> dict[str, FittedGroup]:
    """Each group of a result of `fit`, of its saved folder or of its fit.json, by name."""
    path = fit_file(fit)
    try:
        saved = json.loads(path.read_bytes()) if path else fit.to_dict()  # type: ignore[union-attr]
        if saved["format"] == 1:
            saved = _from_format_1(saved)
        if saved["format"] != FIT_FORMAT:
            raise InputError(
                f"{path} has format {saved['format']}; this version reads up to format {FIT_FORMAT}"
            )
        groups = {str(group["group"]): _group(group, saved) for group in saved["groups"]}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        source = path or f"a {type(fit).__name__}"
        raise InputError(f"{source} is not a fit.json written by matechoice fit --out") from None
    if not groups:
        raise InputError(f"{path} holds no fitted group")
    return groups


def fit_file(fit: object) -> Path | None:
    """The fit.json that a folder or path means; None for a fit in memory."""
    if not isinstance(fit, str | os.PathLike):
        return None
    path = expand_home(fit)
    return path / "fit.json" if path.is_dir() else path


def _from_format_1(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 counted differences between animals as noise, so its animals are all alike."""
    added = {"individual_sd": None, "variation": None, "covariance": None}
    groups = [{"extras": {}} | group | added for group in saved["groups"]]
    return {**saved, "format": 2, "predictors": None, "groups": groups}


def _group(saved: Mapping[str, Any], whole: Mapping[str, Any]) -> FittedGroup:
    if "share" in saved:
        raise InputError(
            "this fit is of association times, which give no preferences to predict choices from"
        )
    preferences, extras = (
        {name: float(np.float64(value["estimate"])) for name, value in part.items()}  # null is NaN
        for part in (saved["preferences"], saved["extras"])
    )
    variation = saved["variation"] or {}
    return FittedGroup(
        name=str(saved["group"]),
        preferences=preferences,
        extras=extras,
        anchored=bool(saved["anchored"]),
        preference_sd=float(variation.get("preference_sd") or 0),
        threshold_sd=float(variation.get("threshold_sd") or 0),
        unbounded=bool(variation.get("unbounded")),
        predictors=whole["predictors"],
        saved=saved,
        model=whole["model"],
    )
