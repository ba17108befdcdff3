"""A model's likelihood for a set of tests, and whether they can tell its parameters apart.

Each test depends on a few coordinates: a preference for each stimulus offered, and perhaps the log
gain and the sharing, −log(1 − ρ). Coordinates are linear in the parameters, so the chain rule is a
sum over tests and its cost grows with the number of tests, not with tests times stimuli.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from abm.errors import InputError, unknown
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import (
    EMPTY_PLACE,
    Counts,
    anchored_stimuli,
    core_stimuli,
    quoted_names,
)
from analysis.preferences.probability import Paradigm, outcomes

Draws = list[Floats]  # for each block of a likelihood: draws by tests by outcomes

_NUDGE = 1e-6  # step for the slope of a test's information, which only the penalty needs
MODELS = {
    "plain": (),
    "shift": ("shift",),
    "gain": ("gain",),
    "shift+gain": ("shift", "gain"),
    "shared": ("shared_noise",),
}
MOST_STIMULI = 1_000
# On the scales that are fitted: log g for g from 1/100 to 100, and −log(1 − ρ) for ρ up to 0.999.
_BOUNDS = {"gain": (-np.log(100), np.log(100)), "shared_noise": (0.0, np.log(1000))}
_BLOCK = 20_000  # stimuli offered in one block of tests, to keep the working arrays small


@dataclass(frozen=True)
class TrialBlock:
    """Tests of one size and paradigm."""

    paradigm: Paradigm
    rows: Integers  # where the tests stand in the table of counts
    counts: Floats  # tests by outcomes
    columns: Integers  # tests by coordinates: the parameter that each coordinate starts from
    covariates: Floats  # tests by coordinates by slopes; the slopes are the last parameters
    gain: bool = False
    shared: bool = False

    @property
    def size(self) -> int:
        """How many stimuli each test offered."""
        return int(self.columns.shape[1]) - self.gain - self.shared

    @cached_property
    def trials(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    def coordinates(self, theta: Floats) -> Floats:
        values = theta[..., self.columns]
        if slopes := self.covariates.shape[2]:
            values = values + theta[..., -slopes:].dot(self.covariates.swapaxes(1, 2))
        return values

    def outcomes(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """Log probabilities of the outcomes, and their derivatives in the coordinates."""
        return scaled_outcomes(coordinates, self.size, self.paradigm, self.gain, self.shared)

    def gradient(self, local: Floats, parameters: int) -> Floats:
        """Carry derivatives in the coordinates over to the parameters."""
        total = _sum_by(self.columns, local, parameters)
        if slopes := self.covariates.shape[2]:
            by_coordinate = self.covariates.reshape(-1, slopes)
            total[:, -slopes:] += local.reshape(len(local), -1) @ by_coordinate
        return total

    def information(self, local: Floats, parameters: int) -> Floats:
        """Carry each test's information matrix over to the parameters."""
        cells = self.columns[:, :, None] * parameters + self.columns[:, None, :]
        total = _sum_by(cells, local, parameters**2).reshape(-1, parameters, parameters)
        if slopes := self.covariates.shape[2]:
            weighted = local @ self.covariates
            mixed = np.dstack([self.gradient(weighted[..., k], parameters) for k in range(slopes)])
            total[..., -slopes:] += mixed
            total[:, -slopes:, :-slopes] += mixed[:, :-slopes].mT
        return total

    def covariance(self, covariance: Floats) -> Floats:
        """The covariance of each test's coordinates, given that of the parameters."""
        local = covariance[self.columns[:, :, None], self.columns[:, None, :]]
        if slopes := self.covariates.shape[2]:
            flipped = self.covariates.transpose(0, 2, 1)
            mixed = covariance[self.columns, -slopes:] @ flipped
            local += mixed + mixed.transpose(0, 2, 1)
            local += self.covariates @ covariance[-slopes:, -slopes:] @ flipped
        return np.asarray(local)


def scaled_outcomes(
    coordinates: Floats, size: int, paradigm: Paradigm, has_gain: bool, shared: bool
) -> tuple[Floats, Floats]:
    """`outcomes` at `size` preferences, and then perhaps the log gain and the sharing."""
    gain = np.exp(coordinates[:, size, None]) if has_gain else 1.0
    private = np.exp(-coordinates[:, -1]) if shared else 1.0
    z = gain * coordinates[:, :size]
    log_p, raw = outcomes(z, 1 - private, paradigm)
    scores = raw[..., :size]
    if has_gain:
        scores = np.dstack([scores * np.asarray(gain)[..., None], scores @ z[..., None]])
    if shared:
        scores = np.dstack([scores, raw[..., size] * np.asarray(private)[:, None]])
    return log_p, scores


def _sum_by(places: Integers, values: Floats, size: int) -> Floats:
    """For each draw (the first axis of `values`), the sum of its values at each place."""
    draws = len(values)
    flat = places if draws == 1 else np.add.outer(size * np.arange(draws), places)
    sums = np.bincount(flat.ravel(), values.ravel(), draws * size)
    return np.asarray(sums, float).reshape(draws, size)


class Evaluation(NamedTuple):
    """The objective at `theta`, with its gradient and the expected information there.

    From `Likelihood.at_each`, every field has a first axis of draws.
    """

    theta: Floats
    value: Any
    gradient: Floats
    information: Floats

    def of(self, draws: int | NDArray[np.bool_]) -> "Evaluation":
        return Evaluation(*(field[draws] for field in self))


@dataclass(frozen=True)
class Likelihood:
    """Multinomial log likelihood, without its coefficients."""

    blocks: tuple[TrialBlock, ...]
    free: Integers  # the parameters that are estimated; a reference stimulus stays at 0
    lower: Floats
    upper: Floats

    def at(self, theta: Floats, penalised: bool = False) -> Evaluation:
        """log L at `theta`, plus ½ log det I if `penalised`."""
        return self.at_each(theta[None], self.observed, penalised).of(0)

    @cached_property
    def observed(self) -> Draws:
        """The counts, as the only draw."""
        return [block.counts[None] for block in self.blocks]

    def at_each(self, theta: Floats, counts: Draws, penalised: bool = False) -> Evaluation:
        """The same for many draws of the counts, each at its own row of `theta`."""
        draws, size = theta.shape
        value, gradient = np.zeros(draws), np.zeros((draws, size))
        information = np.zeros((draws, size, size))
        slopes = []
        for block, cells in zip(self.blocks, counts, strict=True):
            tests, width = block.columns.shape
            coordinates = block.coordinates(theta)
            if penalised:
                coordinates = coordinates + _NUDGE * np.eye(width + 1, width, -1)[:, None, None]
            log_p, scores = block.outcomes(coordinates.reshape(-1, width))
            local = (scores * np.exp(log_p)[..., None]).mT @ scores
            local = local.reshape(-1, draws, tests, width, width) * block.trials[:, None, None]
            unnudged = slice(draws * tests)
            value += np.vecdot(cells.reshape(draws, -1), log_p[unnudged].reshape(draws, -1))
            summed = np.einsum("to,toc->tc", cells.reshape(draws * tests, -1), scores[unnudged])
            gradient += block.gradient(summed.reshape(draws, -1), size)
            information += block.information(local[0], size)
            if penalised:
                slopes.append((local[1:] - local[0]) / _NUDGE)
        for draw in range(draws) if penalised else ():
            sign, log_determinant = np.linalg.slogdet(information[draw][self.free][:, self.free])
            if sign <= 0:
                value[draw] = -np.inf
                continue
            value[draw] += log_determinant / 2
            covariance = self.inverse(information[draw])
            for block, slope in zip(self.blocks, slopes, strict=True):
                pull = np.einsum("ctij,tij->tc", slope[:, draw], block.covariance(covariance))
                gradient[draw] += block.gradient(pull[None] / 2, size)[0]
        return Evaluation(theta, value, gradient, information)

    def inverse(self, information: Floats) -> Floats:
        """The covariance of the parameters; those held fixed have none."""
        covariance = np.zeros_like(information)
        free = np.ix_(self.free, self.free)
        covariance[free] = np.linalg.inv(information[free])
        return covariance

    def chances(self, theta: Floats) -> list[Floats]:
        """For each block, the probability of each test's outcomes."""
        return [np.exp(block.outcomes(block.coordinates(theta))[0]) for block in self.blocks]

    def thinned(self, every: int) -> "Likelihood":
        """The likelihood of one test in `every`."""
        fields = ("rows", "counts", "columns", "covariates")
        fewer = (replace(b, **{f: getattr(b, f)[::every] for f in fields}) for b in self.blocks)
        return replace(self, blocks=tuple(fewer))

    @property
    def saturated(self) -> float:
        """log L when every test has its own probabilities."""
        return sum(float(xlogy(b.counts, b.counts / b.trials[:, None]).sum()) for b in self.blocks)

    @property
    def cells(self) -> int:
        """How many counts are free to vary."""
        return sum(block.counts.size - len(block.counts) for block in self.blocks)


@dataclass(frozen=True)
class Contrasted(Likelihood):
    """The same likelihood with parameter `first` standing for itself less parameter `second`."""

    first: int
    second: int

    @classmethod
    def of(cls, whole: Likelihood, first: int, second: int) -> "Contrasted":
        return cls(whole.blocks, whole.free, whole.lower, whole.upper, first, second)

    def at_each(self, theta: Floats, counts: Draws, penalised: bool = False) -> Evaluation:
        basis = np.eye(theta.shape[1])
        basis[self.first, self.second] = 1
        _, value, gradient, information = super().at_each(theta @ basis.T, counts, penalised)
        return Evaluation(theta, value, gradient @ basis, basis.T @ information @ basis)


class UnidentifiableError(InputError):
    """The data cannot tell some parameters apart.

    `parameters` names them, and so does `unlinked` if they are stimuli that only lack a link.
    `group` names the group of trials, if there are several.
    """

    group: str | None = None

    def __init__(
        self, message: str, parameters: tuple[str, ...] = (), unlinked: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.parameters, self.unlinked = parameters, unlinked


@dataclass(frozen=True)
class ModelDesign:
    """A model laid over a table of counts. Its parameters are the stimuli and then the extras."""

    counts: Counts
    model: str
    extras: tuple[str, ...]
    reference: str | None  # the stimulus held at 0 when no test recorded its non-responses
    likelihood: Likelihood
    covariates: Mapping[str, Floats]  # as `build_design` was given them

    @property
    def names(self) -> tuple[str, ...]:
        return self.counts.stimuli + self.extras

    def natural(self, theta: Floats) -> Floats:
        """Parameters on the scales that are reported: the gain g and the shared noise ρ."""
        values = np.array(theta)
        for name in MODELS[self.model]:
            place = len(self.counts.stimuli) + self.extras.index(name)
            if name == "gain":
                values[place] = np.exp(theta[place])
            elif name == "shared_noise":
                values[place] = -np.expm1(-theta[place])
        return values


def build_design(
    counts: Counts,
    model: str = "plain",
    *,
    reference: str | None = None,
    covariates: Mapping[str, Floats] | None = None,
) -> ModelDesign:
    """Build a model's likelihood, or raise UnidentifiableError naming the parameters at fault.

    Each covariate (tests by places) adds its value times a slope to the preferences.
    """
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    if reference is not None and reference not in counts.stimuli:
        raise unknown("reference stimulus", reference, counts.stimuli)
    if len(counts.stimuli) > MOST_STIMULI:
        raise InputError(
            f"a fit takes at most {MOST_STIMULI:,} stimuli, got {len(counts.stimuli):,}"
        )
    sizes = counts.sizes
    if model == "shared" and sizes.max() > 2:
        raise UnidentifiableError("shared noise is fitted to one- and two-choice tests only")
    slopes = dict(covariates or {})
    if "shift" in MODELS[model]:
        slopes["shift"] = np.broadcast_to(-1.0 * (sizes > 1)[:, None], counts.offered.shape)
    scales = tuple(name for name in MODELS[model] if name in _BOUNDS)

    anchored = anchored_stimuli(counts)
    reference = None if anchored.any() else reference or usual_reference(counts)
    bounds = [(-np.inf, np.inf)] * len(counts.stimuli) + [_BOUNDS[name] for name in scales]
    lower, upper = np.array(bounds + [(-np.inf, np.inf)] * len(slopes)).T
    free = np.arange(len(lower))
    if reference is not None:
        free = np.delete(free, counts.stimuli.index(reference))
    blocks = _blocks(counts, anchored, scales, list(slopes.values()))
    likelihood = Likelihood(blocks, free, lower, upper)
    design = ModelDesign(counts, model, (*scales, *slopes), reference, likelihood, covariates or {})
    _check_rank(design)
    return design


def usual_reference(counts: Counts) -> str:
    """The best placed stimulus that was met in most tests; of a lone pair, the second."""
    if len(counts.stimuli) == 2:
        return counts.stimuli[1]
    tests = np.bincount(counts.offered[counts.offered != EMPTY_PLACE])
    return counts.stimuli[(tests * core_stimuli(counts)).argmax()]


def _blocks(
    counts: Counts, anchored: NDArray[np.bool_], scales: tuple[str, ...], slopes: list[Floats]
) -> tuple[TrialBlock, ...]:
    sizes, recorded, placed = counts.sizes, counts.recorded, anchored[counts.offered[:, 0]]
    # Responses to a lone stimulus say nothing without the number that did not respond.
    informative = (counts.trials > 0) & (recorded | (sizes > 1))
    paradigms: dict[Paradigm, NDArray[np.bool_]] = {
        "unforced": recorded,
        "traditional": ~recorded & placed,
        "forced": ~recorded & ~placed,
    }
    blocks = []
    for size in np.unique(sizes):
        own = scales if size > 1 else ()
        for paradigm, member in paradigms.items():
            tests = np.flatnonzero(informative & member & (sizes == size))
            for start in range(0, len(tests), _BLOCK // size):
                rows = tests[start : start + _BLOCK // size]
                cells = counts.chosen[rows, :size]
                if paradigm == "unforced":
                    cells = np.column_stack([cells, counts.no_response[rows]])
                shared_columns = np.tile(len(counts.stimuli) + np.arange(len(own)), (len(rows), 1))
                columns = np.hstack([counts.offered[rows, :size], shared_columns])
                values = np.zeros((*columns.shape, len(slopes)))
                for index, slope in enumerate(slopes):
                    values[:, :size, index] = slope[rows, :size]
                gain, shared = "gain" in own, "shared_noise" in own
                blocks.append(TrialBlock(paradigm, rows, cells, columns, values, gain, shared))
    return tuple(blocks)


def _check_rank(design: ModelDesign) -> None:
    """The information must have full rank at a point with no accidental symmetry."""
    likelihood = design.likelihood
    free = likelihood.free
    if not likelihood.blocks:
        raise UnidentifiableError(
            f"the trials of {quoted_names(design.counts.stimuli)} hold no choice between stimuli "
            "and no count of non-responses, so there is nothing to fit",
            design.counts.stimuli,
        )
    theta = np.zeros(len(design.names))
    theta[free] = 0.1 + (np.sqrt(free + 2.0) * np.pi) % 0.7
    information = likelihood.at(theta).information[free][:, free]
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-12 * information.max(initial=1.0)))
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    lost = free[np.square(vectors[:, values < 1e-9]).sum(axis=1) > 1e-8]
    if not lost.size:
        return
    names = tuple(design.names[index] for index in lost)
    extras = names[int((lost < len(design.counts.stimuli)).sum()) :]
    if not extras:
        anchor = "the threshold" if design.reference is None else repr(design.reference)
        message = (
            f"cannot place {quoted_names(names)} on the scale: no test links them to {anchor}; "
            "test them against the other stimuli, record non-responses, or fit them apart"
        )
    elif set(extras) & set(MODELS[design.model]):
        message = (
            f"the {design.model} model cannot separate "
            f"{quoted_names(extras + names[: -len(extras)])}: "
            "it needs one-choice and two-choice tests of at least two shared stimuli"
        )
    else:
        message = (
            f"cannot separate {quoted_names(names)}: they do not vary independently in these tests"
        )
    raise UnidentifiableError(message, names, () if extras else names)
