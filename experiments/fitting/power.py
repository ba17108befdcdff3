"""What the fit.json of `matechoice fit --out` expects of two of its stimuli."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from abm.errors import InputError, unknown
from analysis.preferences.power import Plan, SampleSize, curve, needed, needed_by_design, powers
from analysis.preferences.probability import log_forced

if TYPE_CHECKING:
    import pandas as pd

    from abm.engine.outcomes import Estimate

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


def power(design: str = "two-choice", *, females: int = 20, **settings: Any) -> float:
    """The chance that an experiment with `females` in each test finds a significant difference.

    Say what you expect in one of three ways: `preferences=(1, 0.5)`; `share=0.75`, with a
    `response_rate` if some females do not respond; or `fit="folder"`, with `stimuli=("a", "b")`
    and a `group` if it has more. `Plan` lists the other settings, such as `one_sided` and `alpha`.
    """
    return float(powers(make_plan(design=design, **settings), [females])[0])


def sample_size(design: str = "two-choice", *, target: float = 0.8, **settings: Any) -> SampleSize:
    """The females that each test needs for a power of `target`. Settings are those of `power`."""
    return needed(make_plan(design=design, **settings), target)


def compare_designs(*, target: float = 0.8, **settings: Any) -> "pd.DataFrame":
    """The sample size of each design, fewest animals first; empty where it is out of reach."""
    import pandas as pd

    sizes = needed_by_design(make_plan(**settings), target)
    rows = [vars(size) if size else {"design": name} for name, size in sizes.items()]
    return pd.DataFrame(rows).convert_dtypes()


def power_curves(females: ArrayLike, **settings: Any) -> "pd.DataFrame":
    """Power at each number of `females`: for the `design` given, or else for all."""
    import pandas as pd

    plan, sizes = make_plan(**settings), np.atleast_1d(females)
    names = [plan.design] if "design" in settings else plan.designs
    return pd.concat([curve(plan.replace(design=name), sizes) for name in names], ignore_index=True)


def simulate_power(
    design: str = "two-choice",
    *,
    females: int = 20,
    experiments: int = 4000,
    rng: Any = None,
    **settings: Any,
) -> "Estimate":
    """The share of `experiments` on agents that find a significant difference, with its error.

    Settings are those of `power`, which gives the same share exactly.
    """
    from analysis.chorus.experiment import simulated_power  # Mesa and numba are slow to import

    return simulated_power(make_plan(design=design, **settings), females, experiments, rng)
