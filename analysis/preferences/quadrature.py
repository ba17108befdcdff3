"""The likelihood with each animal's deviations integrated out, by adaptive quadrature.

An animal's coordinates are Xβ + Z diag(s) u, where u is standard normal and s² is linear in the
variances. Nodes are centred and scaled on her own posterior. The gradient is the posterior mean of
her score, and the information is Louis's (1982): the mean curvature less the score's variance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtri

from analysis.arrays import Floats, Integers
from analysis.preferences.likelihood import Evaluation, scaled_outcomes
from analysis.preferences.probability import (
    LOG_ROOT_TWO_PI,
    Paradigm,
    first_of_several,
    first_of_two,
)

# Coordinates (cells by coordinates by nodes) to log L, its gradient, and minus its Hessian.
Kernel = Callable[[Floats], tuple[Floats, Floats, Floats]]

PRODUCT_DIMENSIONS = 3  # beyond this, a product of one-dimensional rules has too many nodes
FEWEST_POINTS, MOST_POINTS = 128, 1024
_HERMITE = {1: 11, 2: 7, 3: 5}  # nodes along each dimension
# Where an SD is above the first number, a unanimous animal's posterior ends in a cliff. Then the
# nodes on each side of the mode along the steepest dimension, and those along each other one.
_STEEP = {
    1: ((5.0, 32, 1), (1.0, 11, 1)),
    2: ((3.0, 16, 15), (1.0, 9, 9)),
    3: ((3.0, 12, 7), (1.5, 8, 5)),
}
_SOBOL_WORK = 100_000  # points times the cost of the cells
_NUDGE, _BATCH = 1e-5, 2_000
_DROP = 15.0  # the integrand is followed until its log has fallen by this much


@dataclass(frozen=True)
class Chunk:
    """Some animals and their cells. A cell holds one animal's trials of one test."""

    who: Integers  # each cell's animal
    copies: Floats  # how many animals gave these very counts
    columns: Integers  # the fixed parameters that these cells depend on
    fixed: Floats  # X: cells by coordinates by `columns`
    random: Floats  # Z: cells by coordinates by dimensions
    variances: Floats  # animals by dimensions by SDs: s² is this times the squared SDs
    kernels: Sequence[tuple[slice, int, Kernel]]  # cells, their coordinates, their likelihood

    @cached_property
    def by_animal(self) -> csr_array:
        """The matrix that sums cells by animal."""
        cells = np.arange(len(self.who))
        return csr_array((np.ones(len(cells)), (self.who, cells)))

    @cached_property
    def chain(self) -> csr_array:
        """The matrix that takes scores in the coordinates to each animal's in β and in s·u."""
        both = np.dstack([self.fixed, self.random])
        cells, width, size = both.shape
        cell, coordinate, column = np.nonzero(both)
        places = self.who[cell] * size + column, cell * width + coordinate
        return csr_array((both[both != 0], places), (len(self.copies) * size, cells * width))

    @cached_property
    def turns(self) -> Floats:
        """A fixed rotation of each animal's Sobol points, so that their errors do not add up."""
        animals, dimensions, _ = self.variances.shape
        rng = np.random.default_rng(len(self.who))
        return np.asarray(np.linalg.qr(rng.normal(size=(animals, dimensions, dimensions)))[0])

    def cells(self, coordinates: Floats) -> tuple[Floats, Floats, Floats]:
        if len(self.kernels) == 1:
            return self.kernels[0][2](coordinates)
        cells, width, nodes = coordinates.shape
        value, slope = np.zeros((cells, nodes)), np.zeros_like(coordinates)
        bend = np.zeros((cells, width, width, nodes))
        for rows, w, kernel in self.kernels:
            value[rows], slope[rows, :w], bend[rows, :w, :w] = kernel(coordinates[rows, :w])
        return value, slope, bend

    def summed(self, values: Floats) -> Floats:
        sums = self.by_animal @ values.reshape(len(values), -1)
        return np.asarray(sums).reshape(-1, *values.shape[1:])


class Posterior:
    """The log density of a chunk's deviations u at given parameters, less a constant."""

    def __init__(self, chunk: Chunk, beta: Floats, sds: Floats) -> None:
        self.chunk = chunk
        self.scales = np.sqrt(chunk.variances @ sds**2 + 1e-300)
        self.centre = (chunk.fixed @ beta[chunk.columns])[..., None]
        self.loadings = chunk.random * self.scales[chunk.who, None]

    def at(self, u: Floats) -> tuple[Floats, Floats, Floats]:
        """For u of animals by dimensions by nodes: the log density, and the cells' derivatives."""
        value, slope, bend = self.chunk.cells(
            self.centre + _times(self.loadings, u[self.chunk.who])
        )
        return self.chunk.summed(value) - np.square(u).sum(axis=1) / 2, slope, bend

    def mode(self, start: Floats) -> tuple[Floats, Floats]:
        """Each animal's mode, by Newton's method with step halving, and the curvature there."""
        chunk, loadings = self.chunk, self.loadings
        u, step = start, np.zeros_like(start)
        highest = np.full(len(u), -np.inf)
        for _ in range(100):
            tried = u + step
            value, slope, bend = self.at(tried[..., None])
            gradient = chunk.summed((loadings * slope).sum(axis=1)) - tried
            curvature = chunk.summed(_times(loadings.mT, _times(bend[..., 0], loadings)))
            curvature += np.eye(u.shape[1])
            newton = _solve(curvature, gradient)
            higher = (value[:, 0] >= highest - 1e-9)[:, None]
            u, step = np.where(higher, tried, u), np.where(higher, newton, step / 2)
            highest = np.where(higher[:, 0], value[:, 0], highest)
            if np.vecdot(step, _times(curvature, step[..., None])[..., 0]).max() < 1e-3:
                break
        return u + step, curvature

    def along(self, base: Floats, axis: Floats, t: Floats) -> tuple[Floats, Floats, Floats]:
        """The log density at base + t·axis, with its slope and curvature in t."""
        u = base + axis[..., None] * t[:, None]
        value, slope, bend = self.at(u)
        move = _times(self.loadings, axis[self.chunk.who, :, None])
        first = self.chunk.summed((move * slope).sum(axis=1)) - (u * axis[..., None]).sum(axis=1)
        second = self.chunk.summed((move[:, None] * move[:, :, None] * bend).sum(axis=(1, 2)))
        return value, first, np.maximum(second, 0) + 1

    def split_rule(self, base: Floats, axis: Floats, nodes: int) -> tuple[Floats, Floats]:
        """Gauss-Legendre nodes and log weights on each side of the mode of each line."""
        t = np.zeros(base[:, 0].shape)
        low, high = t - np.inf, t + np.inf
        for _ in range(60):  # the curvature is at least 1, so each slope brackets the mode
            top, slope, bend = self.along(base, axis, t)
            if (slope**2 / bend).max() < 1e-3:
                break
            low = np.maximum(low, t + np.minimum(slope, 0))
            high = np.minimum(high, t + np.maximum(slope, 0))
            aim = t + slope / bend
            t = np.where((low <= aim) & (aim <= high), aim, (low + high) / 2)
        sides, aim = np.repeat([-1.0, 1.0], base.shape[2]), np.sqrt(2 * _DROP)
        base, t, top, bend = (np.concatenate([x, x], axis=-1) for x in (base, t, top, bend))
        reach = aim / np.sqrt(bend)
        for _ in range(20):  # Newton's method on the root of the drop
            value, slope, _ = self.along(base, axis, t + sides * reach)
            root = np.sqrt(2 * np.maximum(top - value, 1e-9))
            reach += (aim - root) * root / np.maximum(-sides * slope, 1e-9)
            reach = reach.clip(1e-6, aim + 0.1)
            if np.abs(root - aim).max() < 0.5:
                break
        points, weights = _legendre(nodes)
        offsets = (t[..., None] + (sides * reach)[..., None] * points).reshape(len(t), -1)
        u = np.repeat(base, nodes, axis=2) + axis[..., None] * offsets[:, None]
        return u, np.log(reach[..., None] * weights).reshape(len(t), -1)


class Integral:
    """The marginal likelihood of β and the SDs, which follow β among the parameters."""

    def __init__(
        self, chunks: Sequence[Chunk], size: int, shares: Floats, points: int, work: float
    ) -> None:
        self.chunks, self.size = chunks, size
        self.shares = shares  # each variance's mean part in a trial, against its noise
        self.points = points
        self.work = work  # of all cells at one node, in binary outcomes
        self.dimensions = chunks[0].random.shape[2]
        self._modes = [np.zeros(chunk.variances.shape[:2]) for chunk in chunks]

    @property
    def largest_sd(self) -> float:
        """The SD, against the noise, up to which the rule is accurate."""
        return {1: 100.0, 2: 30.0}.get(self.dimensions, 6.0)

    @property
    def name(self) -> str:
        if self.dimensions <= PRODUCT_DIMENSIONS:
            return "adaptive Gaussian quadrature"
        return f"adaptive quasi-Monte Carlo quadrature with {self.points:,} points"

    def at(self, theta: Floats) -> tuple[Evaluation, list[Floats]]:
        """log L with its observed information and, for each chunk, each animal's score."""
        beta, sds = theta[: self.size], theta[self.size :]
        value, gradient, information = 0.0, np.zeros(len(theta)), np.zeros((len(theta),) * 2)
        scores = []
        for index, chunk in enumerate(self.chunks):
            posterior = Posterior(chunk, beta, sds)
            u, log_weights = self._nodes(index, posterior, sds)
            own, score, curvature = _moments(posterior, sds, u, log_weights)
            places = self.places(chunk)
            value += float(chunk.copies @ own)
            gradient[places] += chunk.copies @ score
            information[np.ix_(places, places)] += curvature
            scores.append(score)
        return Evaluation(theta, value, gradient, information), scores

    def cost(self, theta: Floats) -> float:
        """The work of one evaluation, in binary outcomes at one node."""
        steep = self._steep_rule(theta[self.size :])
        nodes = 3 * steep[1] * steep[2] ** (self.dimensions - 1) if steep else self.points
        return nodes * self.work

    def _steep_rule(self, sds: Floats) -> tuple[float, int, int] | None:
        sd = np.sqrt(self.shares @ sds**2)
        return next((rule for rule in _STEEP.get(self.dimensions, ()) if sd > rule[0]), None)

    def places(self, chunk: Chunk) -> Integers:
        """The parameters that a chunk's scores stand for."""
        return np.concatenate([chunk.columns, self.size + np.arange(len(self.shares))])

    def _nodes(self, index: int, posterior: Posterior, sds: Floats) -> tuple[Floats, Floats]:
        d = self.dimensions
        mode, curvature = posterior.mode(self._modes[index])
        self._modes[index] = mode
        if (steep := self._steep_rule(sds)) is None:
            nodes, log_weights = (
                _hermite(d, _HERMITE[d]) if d in _HERMITE else sobol_rule(d, self.points)
            )
            root, log_volume = _inverse_root(curvature)
            if d not in _HERMITE:
                root = root @ posterior.chunk.turns
            return mode[..., None] + _times(root, nodes), log_weights + log_volume[:, None]
        sharpness = posterior.chunk.summed(_times(posterior.loadings.mT, posterior.loadings))
        turn = np.linalg.eigh(sharpness)[1]
        axis, across = turn[..., -1], turn[..., :-1]
        nodes, log_weights = _hermite(d - 1, steep[2])
        root, log_volume = _inverse_root(np.linalg.inv(across.mT @ _solve(curvature, across)))
        u, inner = posterior.split_rule(mode[..., None] + across @ root @ nodes, axis, steep[1])
        outer = np.repeat(np.tile(log_weights, 2), steep[1]) + log_volume[:, None]
        return u, inner + outer - LOG_ROOT_TWO_PI


def _moments(
    posterior: Posterior, sds: Floats, u: Floats, log_weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each animal's log likelihood and score, and the information of them all."""
    chunk, (animals, _, nodes) = posterior.chunk, u.shape
    who, size = chunk.who, len(chunk.columns)
    log_density, slope, bend = posterior.at(u)
    log_density += log_weights
    peak = log_density.max(axis=1, keepdims=True)
    weights = np.exp(log_density - peak)
    total = weights.sum(axis=1, keepdims=True)
    weights /= total

    scales = posterior.scales[..., None]
    growth = chunk.variances * sds / scales  # of each scale with each SD
    scores = (chunk.chain @ slope.reshape(-1, nodes)).reshape(animals, -1, nodes)
    in_deviations, copies = scores[:, size:], chunk.copies[:, None, None]
    scores = np.concatenate([scores[:, :size], _times(growth.mT, in_deviations * u)], axis=1)

    # Each cell's mean curvature: between its coordinates, and between them and each parameter.
    bend *= weights[who, None, None]
    own, mean_bend = u[who], bend.sum(axis=3)
    moves = [_times(chunk.random * growth[who, None, :, k], own) for k in range(len(sds))]
    bent = [(bend * m[:, None]).sum(axis=2) if m.shape[1] > 1 else bend[:, 0] * m for m in moves]
    mixed = np.dstack([_times(mean_bend, chunk.fixed), *(each.sum(axis=2) for each in bent)])
    information = np.zeros((len(mixed.T),) * 2)
    information[:size] = _inner(chunk.fixed * copies[who], mixed)
    information[size:, :size] = information[:size, size:].T
    counted = [each * copies[who] for each in bent]
    information[size:, size:] = [[np.vdot(a, b) for b in moves] for a in counted]
    pull = np.vecdot(in_deviations * u, weights[:, None])[..., None] * copies / scales
    information[size:, size:] += _inner(pull * growth, growth)  # a scale is not linear in the SDs
    information[size:, size:] -= np.diag((pull * chunk.variances).sum(axis=(0, 1)))

    # Letting u drift with the parameters changes no integral, but leaves the scores little
    # variance. Otherwise a busy animal's information is a small difference of large terms.
    loadings = posterior.loadings
    curvature = chunk.summed(_times(loadings.mT, _times(mean_bend, loadings))) + np.eye(len(u[0]))
    coupling = chunk.summed(_times(loadings.mT, mixed))
    coupling[..., size:] -= np.vecdot(in_deviations, weights[:, None])[..., None] * growth
    drift = _solve(curvature, coupling)
    scores -= _times(drift.mT, scales * in_deviations - u)
    mean = np.vecdot(scores, weights[:, None])
    spread = ((scores - mean[..., None]) * np.sqrt(weights[:, None] * copies)).mT
    information -= _inner(coupling * copies, drift) + _inner(spread, spread)
    return (peak + np.log(total))[:, 0], mean, information


def _inner(a: Floats, b: Floats) -> Floats:
    """The products of the last axes, summed over all others."""
    return np.asarray(a.reshape(-1, a.shape[-1]).T @ b.reshape(-1, b.shape[-1]))


def binary_kernel(counts: Floats, coordinates: Floats) -> tuple[Floats, Floats, Floats]:
    """Outcomes whose chance is Φ of the coordinate."""
    x = coordinates[:, 0]
    log_p = log_ndtr(x)
    hazard = np.exp(-0.5 * x * x - LOG_ROOT_TWO_PI - log_p)
    slope = counts * hazard
    return counts * log_p, slope[:, None], (slope * (x + hazard))[:, None, None]


def pair_kernel(counts: Floats, coordinates: Floats) -> tuple[Floats, Floats, Floats]:
    """Choices of the first of two stimuli, by an animal that was free to choose neither."""
    log_p, slope, bend = first_of_two(coordinates[:, 0], coordinates[:, 1])
    slope, bend = np.moveaxis(slope * counts, 1, 0), np.moveaxis(bend * counts, 2, 0)
    return counts * log_p, slope, bend


def several_kernel(
    forced: bool, counts: Floats, coordinates: Floats
) -> tuple[Floats, Floats, Floats]:
    """Choices of the first of three stimuli or more."""
    step = max(_BATCH // coordinates.shape[2], 1)
    batches = (coordinates[start : start + step] for start in range(0, len(counts), step))
    found = [first_of_several(batch.swapaxes(0, 1), forced) for batch in batches]
    log_p, slope, bend = (counts * np.concatenate(x, axis=-2) for x in zip(*found, strict=True))
    return log_p, np.moveaxis(slope, 1, 0), np.moveaxis(bend, 2, 0)


def general_kernel(
    paradigm: Paradigm, gain: bool, shared: bool, size: int, counts: Floats, coordinates: Floats
) -> tuple[Floats, Floats, Floats]:
    """Every outcome of any test, with the curvature from differences of the scores."""
    cells, width, nodes = coordinates.shape
    points = coordinates.mT.reshape(-1, width)
    weights = np.repeat(counts, nodes, axis=0)
    value, slopes = np.zeros(len(points)), np.zeros((width + 1, *points.shape))
    for start in range(0, len(points), _BATCH):
        own = slice(start, start + _BATCH)
        for index, nudge in enumerate(_NUDGE * np.eye(width + 1, width)):
            log_p, scores = scaled_outcomes(points[own] + nudge, size, paradigm, gain, shared)
            slopes[index, own] = np.einsum("po,poc->pc", weights[own], scores)
        value[own] = np.vecdot(weights[own], log_p)
    slopes = slopes.reshape(width + 1, cells, nodes, width).transpose(1, 0, 3, 2)
    bend = (slopes[:, -1:] - slopes[:, :-1]) / _NUDGE
    return value.reshape(cells, nodes), slopes[:, -1], (bend + bend.swapaxes(1, 2)) / 2


def usual_nodes(dimensions: int, cost: float) -> int:
    """The nodes for each animal. Beyond a product rule, smaller fits can afford more."""
    if dimensions in _HERMITE:
        return int(_HERMITE[dimensions] ** dimensions)
    wanted = max(min(_SOBOL_WORK / cost, MOST_POINTS), FEWEST_POINTS, 16 * dimensions)
    return int(2 ** np.ceil(np.log2(wanted)))


def _times(a: Floats, b: Floats) -> Floats:
    """a @ b for stacks of matrices. NumPy's product is slow where they share one column."""
    return np.asarray(a * b if a.shape[-1] == 1 else a @ b)


def _solve(matrices: Floats, right: Floats) -> Floats:
    if right.ndim == 2:
        return _solve(matrices, right[..., None])[..., 0]
    return np.asarray(
        right / matrices if matrices.shape[1] == 1 else np.linalg.solve(matrices, right)
    )


def _inverse_root(curvature: Floats) -> tuple[Floats, Floats]:
    """The symmetric root of each inverse, and the log of its determinant."""
    sizes, turn = np.linalg.eigh(curvature)
    widths = np.maximum(sizes, 0.5) ** -0.5
    return _times(turn * widths[:, None], turn.mT), np.log(widths).sum(axis=1)


@cache
def _legendre(nodes: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(nodes)
    return (points + 1) / 2, weights / 2


@cache
def _hermite(dimensions: int, each: int) -> tuple[Floats, Floats]:
    """Nodes (dimensions by nodes) of the product rule, and log weights over the normal density."""
    points, weights = np.polynomial.hermite_e.hermegauss(each)
    grid = np.array(list(product(range(each), repeat=dimensions)), int).T
    logs = np.log(weights) - LOG_ROOT_TWO_PI + points**2 / 2
    return points[grid], logs[grid].sum(axis=0)


@cache
def sobol_rule(dimensions: int, points: int) -> tuple[Floats, Floats]:
    """The same for Sobol points, mirrored and scaled to be exact up to the third moments."""
    from scipy.stats.qmc import Sobol  # slow to import

    half = ndtri(Sobol(dimensions, seed=0).random(points // 2).T)
    half = _inverse_root(4 * (half @ half.T)[None] / len(half.T))[0][0] @ half * 2
    nodes = np.hstack([half, -half])
    return nodes, np.square(nodes).sum(axis=0) / 2 - np.log(points)
