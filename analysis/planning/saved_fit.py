"""What the fit.json of `matechoice fit --out` expects of two of its stimuli."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from abm.errors import InputError, unknown
from analysis.estimation.probability import log_forced

FIT_FORMAT = 1
FITTED_EXTRAS = ("shift", "gain", "shared_noise")


class _Group(NamedTuple):
    preferences: dict[str, float]
    extras: dict[str, float]
    anchored: bool  # by the threshold; otherwise only differences are known


def expectations(path: Path, stimuli: Any, group: str | None) -> dict[str, Any]:
    """The settings of a plan for two `stimuli`, under the model that was fitted."""
    fitted = _pick_group(_read(path), group)
    if len(fitted.preferences) < 2:
        raise InputError("the fit has preferences for fewer than two stimuli; give preferences")
    names = _pick_stimuli(list(fitted.preferences), stimuli)
    pair = [fitted.preferences[name] for name in names]
    extras = {name: value for name, value in fitted.extras.items() if name in FITTED_EXTRAS}
    if not np.isfinite([*pair, *extras.values()]).all():
        raise InputError(f"the fit has no finite estimates for {names[0]!r} and {names[1]!r}")
    if fitted.anchored:
        return {"names": names, "preferences": pair, **extras}
    return {"names": names, "share": np.exp(log_forced(*pair)[0]).clip(1e-12, 1 - 1e-12)}


def _read(path: Path) -> dict[str, _Group]:
    path = path / "fit.json" if path.is_dir() else path
    try:
        saved = json.loads(path.read_bytes())
        version = saved["format"]
        groups = {str(g["group"]): _group(g) for g in saved["groups"] if version == FIT_FORMAT}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a fit.json written by matechoice fit --out") from None
    if version != FIT_FORMAT:
        raise InputError(f"{path} has format {version}; this version reads format {FIT_FORMAT}")
    if not groups:
        raise InputError(f"{path} holds no fitted group")
    return groups


def _group(saved: dict[str, Any]) -> _Group:
    preferences, extras = (
        {name: float(np.float64(value["estimate"])) for name, value in part.items()}  # null is NaN
        for part in (saved["preferences"], saved.get("extras", {}))
    )
    return _Group(preferences, extras, saved["anchored"])


def _pick_group(groups: dict[str, _Group], name: str | None) -> _Group:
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
        plain = [name.strip() for name in given.split(",")]
        given = next((names for names in splits if set(names) <= set(known)), plain)
    names = [str(name) for name in given or ()]
    if len(names) != 2 or names[0] == names[1]:
        some = ", ".join(known[:12]) + (", ..." if len(known) > 12 else "")
        raise InputError(f"give two different stimuli, as --stimuli A,B, from {some}")
    for name in names:
        if name not in known:
            raise unknown("stimulus", name, known)
    return names
