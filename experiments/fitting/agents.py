"""From a fit to agents: a chorus of the fitted stimuli, heard by the fitted females."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import pandas as pd

from abm.chorus.model import TWO_FEATURE_RULES, Chorus
from abm.chorus.parameters import ChorusWorld
from abm.engine.setup import Setup
from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.preferences.scoring import Z_95
from analysis.results.progress import progress_bar
from analysis.results.result import Result
from analysis.results.simulation import simulate
from analysis.results.uncertainty import expected_outcomes, plausible_values
from experiments.fitting.stored import FittedGroup, fit_file, fitted_group
from experiments.output import Printable
from experiments.trials.flags import Names, names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What the fit has measured, or has assumed in order to measure the rest.
_FITTED = (
    "preferences", "callers", "mean_preference", "preference_sd", "attraction", "attraction_sd",
    "noise_sd", "shared_noise", "threshold", "individual_sd", "threshold_sd",
)  # fmt: skip
_RAISED = "raised-threshold"
_MOST_SHARED, _LEAST_GAIN = 0.999, 0.01


@dataclass(frozen=True, repr=False, kw_only=True)
class FittedChorus(Result):
    """A run of the chorus at a fit's estimates, with what the fit's uncertainty allows.

    It is a `Result` whose table also has the `stimulus` of each caller's outcomes, and each
    outcome's `predicted` mean with its 95% interval, from `low` to `high`.
    """

    group: str
    stimuli: tuple[str, ...]
    intervals: pd.DataFrame
    remarks: tuple[str, ...]
    inputs: tuple[Path, ...]

    @property
    def notes(self) -> list[str]:
        """What a reader of the outcomes must know."""
        return [*self.remarks, *super().notes]

    def table(self) -> pd.DataFrame:
        """Each outcome beside its theory, and its interval."""
        table = super().table().join(self.intervals, on="outcome")
        number = table["outcome"].str.extract(r"_(\d+)$", expand=False)
        named = {str(n): name for n, name in enumerate(self.stimuli, 1)}
        table.insert(1, "stimulus", number.map(named).fillna(""))
        table.attrs["notes"] = self.notes
        return table

    def plot(self) -> "Figure":
        """The predicted share of each choice with its interval, and the agents beside it."""
        from analysis.chorus.predicted import plot_prediction  # matplotlib is slow to import

        return plot_prediction(self.table(), self.outcomes["no_response"].count)

    def figures(self) -> dict[str, "Figure"]:
        """`prediction`, which is `plot()`, and the chorus's own figure, `outcomes`."""
        return {"outcomes": super().plot(), "prediction": self.plot()}

    def provenance(self) -> dict[str, Any]:
        """What repeats it. Its parameters give the same agents without the fit."""
        return super().provenance() | {"fit": self._source}

    def to_dict(self) -> dict[str, Any]:
        """What `matechoice run chorus --fit DIR --json` prints."""
        return super().to_dict() | {"fit": self._source}

    @property
    def _source(self) -> dict[str, Any]:
        file = str(self.inputs[0]) if self.inputs else None
        return {"file": file, "group": self.group, "stimuli": list(self.stimuli)}


def simulate_fit(
    fit: Printable | str | Path,
    /,
    *,
    stimuli: Names | None = None,
    group: str | None = None,
    rng: Any = None,
    threads: int | None = None,
    engine: Literal["compiled", "mesa"] = "compiled",
    progress: bool = True,
    **parameters: Any,
) -> FittedChorus:
    """Run the chorus with a fit's stimuli, threshold and individual differences.

    A fit that knows only differences between stimuli predicts only forced choice.

    Parameters
    ----------
    fit
        The result of `fit`, or the folder that it was saved in.
    stimuli
        The callers, by the names of their stimuli. By default there is one of each.
    group
        Which of the fit's groups the females are from, if it has several.
    rng, threads, engine, progress
        As in `simulate`.
    **parameters
        Those of the chorus that the fit leaves open, such as `females` and `pond_size`.

    Returns
    -------
    FittedChorus
        A `Result` whose table gives each outcome a 95% interval for the fit's uncertainty.

    Examples
    --------
    >>> import pandas as pd
    >>> trials = pd.DataFrame({"pick": ["red"] * 14 + ["white"] * 4 + ["none"] * 2})
    >>> fitted = fit(trials, choice="pick", offered="red,white", no_response="none")
    >>> alone = simulate_fit(fitted, stimuli="white", females=1000, rng=1).table()
    >>> alone.loc[0, ["predicted", "low", "high"]].astype(float).round(2).tolist()
    [0.45, 0.19, 0.73]
    """
    fitted = fitted_group(fit, group)
    callers = _callers(fitted, stimuli)
    asked = _asked_world(fitted, callers, parameters)
    best, *draws = _plausible_settings(fitted, callers, asked)
    run = simulate(
        Chorus, rng=rng, threads=threads, engine=engine, progress=progress, **parameters | best
    )
    with progress_bar("Allowing for the fit's uncertainty", progress) as report:
        intervals, by_theory = expected_outcomes(
            run.setup, draws, run.seed, threads, report, slow_theory=asked.looks > 1
        )
    file = fit_file(fit)
    return FittedChorus(
        **{field.name: getattr(run, field.name) for field in fields(Result)},
        group=fitted.name,
        stimuli=tuple(callers),
        intervals=intervals,
        remarks=tuple(_remarks(fitted, callers, asked, by_theory)),
        inputs=(file.absolute(),) if file else (),
    )


def _callers(fitted: FittedGroup, given: Names | None) -> list[str]:
    known = list(fitted.preferences)
    if not known:
        raise InputError(
            "this fit gives preferences to traits and none to named stimuli; "
            "fit it without --traits, or give the chorus preferences of your own"
        )
    chosen = known if given is None else names(given, known)
    if not chosen:
        raise InputError("--stimuli names no stimulus; leave it out to have one caller of each")
    for name in chosen:
        if name not in known:
            raise unknown("stimulus", name, known)
    return chosen


def _asked_world(
    fitted: FittedGroup, callers: Sequence[str], given: Mapping[str, Any]
) -> ChorusWorld:
    """The user's settings, checked against what the fit settles or cannot predict."""
    settled = (*_FITTED, "threshold_rise") if "shift" in fitted.extras else _FITTED
    for name in (name for name in given if name in settled):
        raise InputError(
            f"the fit sets {name}; leave it out, or run the chorus without the fit, "
            "with the parameters that a run with it prints"
        )
    setup = Setup(Chorus, {**given, "preferences": [0.0] * len(callers)})
    world = cast(ChorusWorld, setup.world)
    if fitted.unbounded and max(world.trials, world.looks) > 1:
        raise InputError(
            "the animals in this fit were too consistent to say how often one would change her "
            "mind, so it predicts only one trial of one look"
        )
    if fitted.anchored:
        return world
    why = "non-responses were not recorded, so this fit knows only differences between stimuli"
    if len(callers) < 2:
        raise InputError(f"{why} and cannot predict the response to one; give two or more")
    if "forced" not in setup.names:
        raise InputError(f"{why} and predicts only forced choice, which {world.rule} lacks")
    if "forced" in given and not world.forced:
        raise InputError(f"{why} and predicts only forced choice; leave out forced")
    return world


def _plausible_settings(
    fitted: FittedGroup, callers: Sequence[str], asked: ChorusWorld
) -> list[dict[str, Any]]:
    """The chorus's parameters at the estimates, then at draws from their uncertainty."""
    stimuli = list(dict.fromkeys(callers))
    estimates, low, high, covariance = _estimates(fitted, stimuli)
    if not np.isfinite([estimates, low, high]).all() or not np.isfinite(covariance).all():
        raise InputError("the fit has no finite estimates or intervals for these stimuli")
    places = [stimuli.index(name) for name in callers]
    forced, settings = asked.forced or not fitted.anchored, []
    for row in (estimates, *plausible_values(estimates, low, high, covariance)):
        *extras, individual_sd, threshold_sd = row[len(stimuli) :].tolist()
        each = {"preferences": row[places].tolist(), "individual_sd": abs(individual_sd)}
        each |= {"forced": True} if forced else {"threshold_sd": abs(threshold_sd)}
        if len(callers) > 1:  # the variants say how a test with a choice departs from one without
            each |= _variant(dict(zip(fitted.extras, extras, strict=True)), forced, asked.rule)
        settings.append(each)
    return settings


def _variant(extras: Mapping[str, float], forced: bool, rule: str) -> dict[str, float]:
    settings = {}
    if "shift" in extras and not forced:
        settings["threshold_rise" if rule == _RAISED else "threshold"] = extras["shift"]
    if "gain" in extras:
        settings["noise_sd"] = 1 / max(extras["gain"], _LEAST_GAIN)
    if "shared_noise" in extras:
        settings["shared_noise"] = min(max(extras["shared_noise"], 0.0), _MOST_SHARED)
    return settings


def _estimates(fitted: FittedGroup, stimuli: list[str]) -> tuple[Floats, Floats, Floats, Floats]:
    """The stimuli's preferences, the extras and the SDs, with their intervals and covariance."""
    saved, count = fitted.saved, len(fitted.preferences)
    place = {name: i for i, name in enumerate(fitted.preferences)}
    unit = np.eye(len(fitted.estimates))
    weights = unit[[*map(place.__getitem__, stimuli), *range(count, len(unit))]]
    if fitted.anchored:
        known = [(row["low"], row["high"]) for row in map(saved["preferences"].get, stimuli)]
    else:  # counted from the last, so that the fit's own reference changes nothing
        weights[: len(stimuli)] -= unit[place[stimuli[-1]]]
        pairs = {}
        for row in saved["differences"] or ():
            pairs[row["stimulus_a"], row["stimulus_b"]] = row["low"], row["high"]
            pairs[row["stimulus_b"], row["stimulus_a"]] = -row["high"], -row["low"]
        known = [pairs.get((name, stimuli[-1]), (None, None)) for name in stimuli]
    known += [(row["low"], row["high"]) for row in saved["extras"].values()] + [(None, None)] * 2
    estimates, covariance = weights @ fitted.estimates, weights @ fitted.covariance @ weights.T
    reach = Z_95 * np.sqrt(covariance.diagonal().clip(0))
    ends = np.array(known, float).T
    low, high = np.where(np.isnan(ends), [estimates - reach, estimates + reach], ends)
    return estimates, low, high, covariance


def _remarks(
    fitted: FittedGroup, callers: Sequence[str], asked: ChorusWorld, by_theory: bool
) -> Iterator[str]:
    saved, places = fitted.saved, ", with these callers' places" * bool(asked.distance_cost)
    yield (
        "low to high is the 95% interval of the predicted mean for the fit's uncertainty, from "
        f"{'theory' if by_theory else 'further simulations'}{places}; a simulated value has its "
        "own error too, so may lie outside it"
    )
    as_fitted = ["strongest", *TWO_FEATURE_RULES] + [_RAISED] * ("shift" in fitted.extras)
    if asked.rule not in as_fitted or asked.looks > 1 or not asked.settles:
        yield (
            "the fit takes each trial to be one look under the rule strongest; these females "
            "choose otherwise, so would not give the fitted trials"
        )
    if not fitted.anchored:
        yield "the fit knows only differences between stimuli, so the females are forced to choose"
    if fitted.predictors:
        yield (
            f"of the predictors, {fitted.predictors}, each category is at the fit's baseline and "
            "each number at its mean"
        )
    if saved.get("traits"):
        yield "the fit's traits are not used: each stimulus has its mean preference in the trials"
    sides = [row["p_value"] for row in saved.get("side_bias") or ()]
    if any(p_value is not None and p_value < 0.05 for p_value in sides):
        yield "the fit found a side bias, which is not used: the callers have no sides"
    if saved.get("verdict") == "fails":
        yield "one scale of preference does not fit the trials, so this prediction is in doubt"
    if fitted.unbounded:
        yield "each female makes one choice, so the noise stands for differences between females"
    elif not (fitted.preference_sd or fitted.threshold_sd):
        yield "the females are all alike: any differences between them are part of the fit's noise"
    elif fitted.preference_sd and len(set(callers)) < len(callers):
        yield "a female has a lasting preference for each caller, even if two give the same call"
