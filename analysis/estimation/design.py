"""Which parameters a model gives a table of counts, and whether the counts can tell them apart."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.estimation.counts import ABSENT, Counts
from analysis.estimation.graph import anchored_stimuli, core_stimuli
from analysis.estimation.likelihood import Block, Likelihood
from analysis.estimation.outcomes import Paradigm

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


class UnidentifiableError(InputError):
    """The data cannot tell some parameters apart.

    `parameters` names them, and so does `unlinked` if they are stimuli that only lack a link.
    """

    def __init__(
        self, message: str, parameters: tuple[str, ...] = (), unlinked: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.parameters, self.unlinked = parameters, unlinked


@dataclass(frozen=True)
class Design:
    """A model laid over a table of counts. Its parameters are the stimuli and then the extras."""

    counts: Counts
    model: str
    extras: tuple[str, ...]
    reference: str | None  # the stimulus held at 0 when no test recorded its non-responses
    likelihood: Likelihood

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


def lay_out(
    counts: Counts,
    model: str = "plain",
    *,
    reference: str | None = None,
    covariates: Mapping[str, Floats] | None = None,
) -> Design:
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
    design = Design(
        counts, model, (*scales, *slopes), reference, Likelihood(blocks, free, lower, upper)
    )
    _check_rank(design)
    return design


def usual_reference(counts: Counts) -> str:
    """The best placed stimulus that was met in most tests; of a lone pair, the second."""
    if len(counts.stimuli) == 2:
        return counts.stimuli[1]
    tests = np.bincount(counts.offered[counts.offered != ABSENT])
    return counts.stimuli[(tests * core_stimuli(counts)).argmax()]


def _blocks(
    counts: Counts, anchored: NDArray[np.bool_], scales: tuple[str, ...], slopes: list[Floats]
) -> tuple[Block, ...]:
    sizes, recorded, placed = counts.sizes, counts.recorded, anchored[counts.offered[:, 0]]
    # Responses to a lone stimulus say nothing without the number that did not respond.
    telling = (counts.trials > 0) & (recorded | (sizes > 1))
    paradigms: dict[Paradigm, NDArray[np.bool_]] = {
        "unforced": recorded,
        "traditional": ~recorded & placed,
        "forced": ~recorded & ~placed,
    }
    blocks = []
    for size in np.unique(sizes):
        own = scales if size > 1 else ()
        for paradigm, member in paradigms.items():
            tests = np.flatnonzero(telling & member & (sizes == size))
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
                blocks.append(Block(paradigm, rows, cells, columns, values, gain, shared))
    return tuple(blocks)


def _check_rank(design: Design) -> None:
    """The information must have full rank at a point with no accidental symmetry."""
    likelihood = design.likelihood
    free = likelihood.free
    if not likelihood.blocks:
        raise UnidentifiableError(
            f"the trials of {listed(design.counts.stimuli)} hold no choice between stimuli "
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
            f"cannot place {listed(names)} on the scale: no test links them to {anchor}; "
            "test them against the other stimuli, record non-responses, or fit them apart"
        )
    elif set(extras) & set(MODELS[design.model]):
        message = (
            f"the {design.model} model cannot separate {listed(extras + names[: -len(extras)])}: "
            "it needs one-choice and two-choice tests of at least two shared stimuli"
        )
    else:
        message = f"cannot separate {listed(names)}: they do not vary independently in these tests"
    raise UnidentifiableError(message, names, () if extras else names)


def listed(names: tuple[str, ...] | list[str], most: int = 12) -> str:
    """Names for a message, quoted, and cut short if there are very many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
