"""Power and sample size as users ask for them: from their expectations, or from a saved fit."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.formatting import format_table, jsonable
from analysis.preferences.power import (
    Plan,
    SampleSize,
    curve,
    curves_to,
    limits,
    needed,
    needed_by_design,
    powers,
)
from analysis.preferences.probability import log_forced
from experiments.fitting.stored import FittedGroup, fit_file, fitted_group

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.engine.outcomes import Estimate
    from experiments.fitting.result import Fit

Documented = TypeVar("Documented", bound=Callable[..., Any])

FITTED_EXTRAS = ("shift", "gain", "shared_noise")
POWER_FILES = ("power.csv", "curves.csv", "curves.png", "curves.pdf")
USUAL_FEMALES = 20
_SETTINGS = """
    preferences
        The two preferences, in SDs of the noise above the threshold. Give exactly one of
        `preferences`, `share` and `fit`.
    share
        The share of responders who choose the first stimulus over the second.
    response_rate
        With `share`, the share of females who respond in that test; all, if not given.
    fit
        A result of `fit`, the folder in which one was saved, or its fit.json.
    stimuli
        Two of the fit's stimuli, if it has more.
    group
        One of the fit's groups, if it has several.
    alpha
        The significance level.
    one_sided
        Test only whether the first stimulus is preferred.
    shared_noise
        The share of the noise that is common to two stimuli heard together; 0 if not given.
    shift
        The rise of the threshold in two-choice tests; 0 if not given.
    gain
        How much sharper two-choice tests are than one-choice tests; 1 if not given.
    referent
        In the referent design, the referent's preference; 1.28 (90% respond) if not given.
    non_responders
        In the referent design, whether they are "replaced" (the default), "dropped", or "pooled"
        with those who chose the referent.
    names
        What the two stimuli are called in messages and printouts."""


def _with_settings(function: Documented) -> Documented:
    """Explain the shared settings where the docstring says {settings}."""
    docstring = inspect.cleandoc(function.__doc__ or "")
    function.__doc__ = docstring.replace("{settings}", inspect.cleandoc(_SETTINGS))
    return function


@_with_settings
def power(
    design: str = "two-choice",
    *,
    females: int = USUAL_FEMALES,
    preferences: Sequence[float] | str | None = None,
    share: float | None = None,
    response_rate: float | None = None,
    fit: "Fit | str | Path | None" = None,
    stimuli: Sequence[str] | str | None = None,
    group: str | None = None,
    alpha: float = 0.05,
    one_sided: bool = False,
    shared_noise: float | None = None,
    shift: float | None = None,
    gain: float | None = None,
    referent: float | None = None,
    non_responders: str | None = None,
    names: tuple[str, str] | None = None,
) -> float:
    """The exact chance that an experiment finds a significant difference between two stimuli.

    `power_analysis` gives the same in a result that can be printed and saved.

    Parameters
    ----------
    design
        "two-choice" (against each other), "one-choice" (each alone) or "referent" (each against a
        third).
    females
        The females in each test. The one-choice and referent designs have two tests.
    {settings}

    Returns
    -------
    float
        The power, from 0 to 1.

    Examples
    --------
    >>> round(power("one-choice", preferences=(0, -1), females=20, one_sided=True), 3)
    0.666
    """
    settings = dict(locals())
    del settings["females"]
    return float(powers(make_plan(**settings), [females])[0])


@_with_settings
def sample_size(
    design: str = "two-choice",
    *,
    target: float = 0.8,
    preferences: Sequence[float] | str | None = None,
    share: float | None = None,
    response_rate: float | None = None,
    fit: "Fit | str | Path | None" = None,
    stimuli: Sequence[str] | str | None = None,
    group: str | None = None,
    alpha: float = 0.05,
    one_sided: bool = False,
    shared_noise: float | None = None,
    shift: float | None = None,
    gain: float | None = None,
    referent: float | None = None,
    non_responders: str | None = None,
    names: tuple[str, str] | None = None,
) -> SampleSize:
    """The females that each test needs to find a difference between two stimuli.

    `power_analysis` gives the same in a result that can be printed and saved.

    Parameters
    ----------
    design
        "two-choice" (against each other), "one-choice" (each alone) or "referent" (each against a
        third).
    target
        The power to reach.
    {settings}

    Returns
    -------
    SampleSize
        `females` is the first size that reaches the target, and from `stable_females` on, power
        stays there.

    Examples
    --------
    >>> size = sample_size(share=0.75, target=0.8)
    >>> size.females, size.stable_females
    (30, 35)
    """
    settings = dict(locals())
    del settings["target"]
    return needed(make_plan(**settings), target)


def power_analysis(
    design: str | None = None,
    *,
    females: int | None = None,
    target: float | None = None,
    **settings: Any,
) -> "PowerAnalysis":
    """What `matechoice power` prints and saves: the power or sample size of each design.

    Parameters
    ----------
    design
        "two-choice", "one-choice" or "referent". Without one, all are compared.
    females
        The females in each test, for their power; 20 if there is no `target` either.
    target
        The power to reach, for the sample size.
    **settings
        Those of `power`, such as `preferences`, `share` or `fit`.

    Returns
    -------
    PowerAnalysis
        Print it, save it, or take its `tables`, "power" and "curves".

    Examples
    --------
    >>> result = power_analysis(share=0.75, response_rate=0.7, target=0.8)
    >>> result.tables["power"]["animals"].tolist()
    [48, 92, 240]
    """
    if females is not None and target is not None:
        raise InputError("give --females for its power, or --target for a sample size, not both")
    plan, assumptions = _plan_and_assumptions(design=design, **settings)
    if target is not None:
        sizes = {plan.design: needed(plan, target)} if design else needed_by_design(plan, target)
        nothing = {"females": None, "power": None}
        rows = [vars(size) if size else {"design": name} | nothing for name, size in sizes.items()]
    else:
        table = _curves(plan, USUAL_FEMALES if females is None else females)
        rows = table[["design", "females", "power", "animals"]].to_dict("records")
    saved = fit_file(settings.get("fit"))
    return PowerAnalysis(plan, rows, target, (saved.absolute(),) if saved else (), assumptions)


@dataclass(frozen=True, repr=False)
class PowerAnalysis:
    """The power or sample size of each design. Print it, save it, or take its tables."""

    plan: Plan
    rows: list[dict[str, Any]]  # one a design; `females` is None where the target is out of reach
    target: float | None
    inputs: tuple[Path, ...] = ()  # the saved fit, which saving never replaces
    assumptions: tuple[str, ...] = ()

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each design's power against its females and animals."""
        most = [row.get("stable_animals") or row["animals"] for row in self.rows if row["females"]]
        # A design that is far worse than the best would squeeze the others against the axis.
        widest = min(1.4 * max(most), 8 * min(most))
        return curves_to(self.plan, [row["design"] for row in self.rows], widest)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The answer for each design, and the curves."""
        return {"power": pd.DataFrame(self.rows).convert_dtypes(), "curves": self.curves}

    def figures(self) -> dict[str, "Figure"]:
        """The power curves."""
        from analysis.preferences.plots import plot_power  # matplotlib is slow to import

        return {"curves": plot_power(self.curves, target=self.target)}

    @property
    def notes(self) -> list[str]:
        """Which designs cannot reach the target, and what a plan from a fit assumes."""
        plans = [self.plan.replace(design=row["design"]) for row in self.rows if not row["females"]]
        return [
            f"The {plan.design} design needs more than {limits(plan).sample_size:,} females a test."
            for plan in plans
        ] + list(self.assumptions)

    def to_dict(self) -> dict[str, Any]:
        """The object that `matechoice power --json` prints."""
        asked = next(row for row in self.rows if row["design"] == self.plan.design)
        rest = {"target": self.target, "parameters": self.plan, "designs": self.rows}
        return dict(jsonable(asked | rest))

    def provenance(self) -> dict[str, Any]:
        """What repeats this analysis."""
        parameters = dict(self.plan)
        return {"command": "power", "seed": None, "parameters": parameters, "target": self.target}

    def __repr__(self) -> str:
        plan = self.plan
        (share, rate), (a, b) = plan.head_to_head(), plan.names
        lines = [f"Offered {a} and {b}, {rate:.1%} respond, and {share:.1%} of those choose {a}."]
        if plan.share is not None and plan.response_rate is None:
            lines = [f"Made to choose between {a} and {b}, {share:.1%} choose {a}."]
        if plan.is_anchored:
            to_a, to_b = ndtr(plan.strengths())
            lines.append(f"Offered each alone, {to_a:.1%} respond to {a} and {to_b:.1%} to {b}.")
        sides = f"one-sided tests that {a} is preferred" if plan.one_sided else "two-sided tests"
        table = pd.DataFrame([row for row in self.rows if row["females"]])
        replaces = plan.non_responders == "replaced" and "referent" in set(table["design"])
        lines += [
            f"Exact {sides}, at alpha {plan.alpha:g}.\n",
            format_table(table.drop(columns="target", errors="ignore"), default=".4f"),
            "\nfemales: in each test. animals: in all tests"
            + (", with the referent design's replacements." if replaces else "."),
        ]
        if self.target is not None:
            lines.append(
                f"Power first reaches {self.target:g} at females, and stays there from "
                "stable_females on."
            )
        return "\n".join(lines + self.notes)


def compare_designs(*, target: float = 0.8, **settings: Any) -> pd.DataFrame:
    """The sample size of each design, fewest animals first; empty where it is out of reach.

    Settings are those of `power`.
    """
    if "design" in settings:
        raise InputError("compare_designs compares them all; for one design, use sample_size")
    sizes = needed_by_design(make_plan(**settings), target)
    rows = [vars(size) if size else {"design": name} for name, size in sizes.items()]
    return pd.DataFrame(rows).convert_dtypes()


def power_curves(females: ArrayLike, **settings: Any) -> pd.DataFrame:
    """Power at each number of `females`: for the `design` given, or else for all.

    Settings are those of `power`.
    """
    return _curves(make_plan(**settings), females)


def _curves(plan: Plan, females: ArrayLike) -> pd.DataFrame:
    sizes = np.atleast_1d(females)
    curves = [curve(plan.replace(design=name), sizes) for name in _designs_asked(plan)]
    return pd.concat(curves, ignore_index=True)


def simulate_power(
    design: str = "two-choice",
    *,
    females: int = USUAL_FEMALES,
    experiments: int = 4000,
    rng: Any = None,
    **settings: Any,
) -> "Estimate":
    """The share of `experiments` on agents that find a significant difference, with its error.

    Settings are those of `power`, which gives the same share exactly.
    """
    from analysis.chorus.experiment import simulated_power  # Mesa and numba are slow to import

    return simulated_power(make_plan(design=design, **settings), females, experiments, rng)


def make_plan(**settings: Any) -> Plan:
    """A plan from the settings that are not None, and from two `stimuli` of a saved `fit`."""
    return _plan_and_assumptions(**settings)[0]


def _plan_and_assumptions(
    fit: "Fit | str | Path | None" = None,
    stimuli: Any = None,
    group: str | None = None,
    **settings: Any,
) -> tuple[Plan, tuple[str, ...]]:
    given = {name: value for name, value in settings.items() if value is not None}
    if fit is None and (stimuli is not None or group is not None):
        raise InputError("stimuli and group pick from a saved fit; give the fit too")
    if fit is not None:
        if "preferences" in given or "share" in given:
            raise InputError("give exactly one of preferences (such as 1,0.5), share and fit")
        for name in (name for name in FITTED_EXTRAS if name in given):
            raise InputError(f"a saved fit fixes {name}; refit with another --model to change it")
    fitted = None if fit is None else fitted_group(fit, group)
    unknown_rate = fitted and not fitted.anchored and "response_rate" not in given
    if unknown_rate and given.get("design") in ("one-choice", "referent"):
        raise InputError(
            f"the fit knows only differences, and the {given['design']} design depends on how "
            "often females respond; add the --response-rate that you expect of a two-choice test"
        )
    plan = Plan(**(_expectations(fitted, stimuli) if fitted else {}) | given)

    for name in sorted(given.keys() & {"referent", "non_responders"}):
        if "referent" not in _designs_asked(plan):
            raise InputError(
                f"{name} applies only to the referent design, and this is a plan for the "
                f"{plan.design} design; leave it out"
            )
    for name in sorted(given.keys() & FITTED_EXTRAS):
        if not plan.is_anchored:
            raise InputError(
                f"a share alone fixes the power, whatever {name} is; leave that out, or give "
                "preferences or a response rate below 1"
            )
    return plan, tuple(_assumptions(fitted, plan)) if fitted else ()


def _designs_asked(plan: Plan) -> Sequence[str]:
    return [plan.design] if "design" in plan.model_fields_set else plan.designs


def _expectations(fitted: FittedGroup, stimuli: Any) -> dict[str, Any]:
    """The settings of a plan for two `stimuli`, under the model that was fitted."""
    if len(fitted.preferences) < 2:
        raise InputError("the fit has preferences for fewer than two stimuli; give preferences")
    names = _pick_stimuli(list(fitted.preferences), stimuli)
    pair = [fitted.preferences[name] for name in names]
    extras = {name: value for name, value in fitted.extras.items() if name in FITTED_EXTRAS}
    if not np.isfinite([*pair, *extras.values()]).all():
        raise InputError(f"the fit has no finite estimates for {names[0]!r} and {names[1]!r}")
    if not fitted.anchored:
        lead = (pair[0] - pair[1]) / np.hypot(1, fitted.preference_sd)
        return {"names": names, "share": np.exp(log_forced(lead, 0)[0]).clip(1e-12, 1 - 1e-12)}
    if fitted.preference_sd or fitted.threshold_sd:
        return {"names": names, **_tested_once(np.array(pair), fitted)}
    return {"names": names, "preferences": pair, **extras}


def _tested_once(pair: Floats, fitted: FittedGroup) -> dict[str, Any]:
    """The same model for animals that differ and are each tested once.

    Their lasting deviations then act as further noise, and that of the threshold is common to both
    stimuli. A gain sharpens the deviations with the preferences.
    """
    shift, gain = fitted.extras.get("shift", 0), fitted.extras.get("gain", 1)
    common, lasting = fitted.threshold_sd**2, fitted.preference_sd**2 + fitted.threshold_sd**2
    alone, together = np.sqrt([1 + lasting, 1 + gain**2 * lasting])
    return {
        "preferences": (pair / alone).tolist(),
        "shift": shift / alone,
        "gain": gain * alone / together,
        "shared_noise": (fitted.extras.get("shared_noise", 0) + gain**2 * common) / together**2,
    }


def _assumptions(fitted: FittedGroup, plan: Plan) -> Iterator[str]:
    """What a plan from this fit takes for granted."""
    if fitted.preference_sd or fitted.threshold_sd or fitted.unbounded:
        yield "The fit's animals differ, so these chances are for new ones, each tested once."
    if fitted.predictors:
        yield f"The plan is for the baseline of the fit's predictors, {fitted.predictors}."
    if fitted.saved.get("verdict") == "fails":
        yield "The fit's model did not fit its trials, so this plan is rough."
    if not fitted.anchored and plan.response_rate is None:
        yield (
            "The fit knows only differences, so it plans only a forced choice. To plan other "
            "designs, add the --response-rate that you expect."
        )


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
