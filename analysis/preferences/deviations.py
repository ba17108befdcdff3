"""What deviates from animal to animal, and how it bears on each of her tests.

Each animal has her own preference for each stimulus and her own threshold. She also has her own
effect of each treatment that varies among her trials. Only the contrasts among the stimuli that she
met, and their mean against her threshold, need a dimension each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import EMPTY_PLACE, number_alike
from analysis.preferences.likelihood import TrialBlock
from analysis.preferences.quadrature import (
    Chunk,
    Integral,
    binary_kernel,
    general_kernel,
    pair_kernel,
    several_kernel,
    usual_nodes,
)
from analysis.preferences.scoring import Mask

MOST_DIMENSIONS = 100
MOST_WORK = 250_000_000  # nodes times the cost of the cells: about five minutes for a printout
_CHUNK = 60_000  # cells times nodes, to keep the working arrays in the cache
PREFERENCE, THRESHOLD = "preference", "threshold"
BY_GROUP = " by group"
GROUP_PREFERENCE, GROUP_THRESHOLD = PREFERENCE + BY_GROUP, THRESHOLD + BY_GROUP


@dataclass(frozen=True)
class Cells:
    """One row for each animal and test."""

    who: Integers
    group: Integers
    test: Integers  # among its group's tests
    stimulus: Integers  # cells by places: what she has a preference for, or else EMPTY_PLACE
    counts: Floats  # cells by places, and then no response

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @cached_property
    def trials(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    def distinct(self) -> tuple["Cells", Floats]:
        """The cells of animals that gave different counts, in order, and how many gave each."""
        kinds = number_alike(self.group, self.test, *self.stimulus.T, *self.counts.T)
        marks = np.random.default_rng(0).integers(2**63, size=kinds.max() + 1)
        who = np.unique(self.who, return_inverse=True)[1]
        sums = np.zeros(who.max() + 1, np.int64)  # a hash of each animal's cells
        np.add.at(sums, who, marks[kinds])
        _, first, copies = np.unique(sums, return_index=True, return_counts=True)
        number = np.full(len(sums), -1)
        number[np.sort(first)] = np.arange(len(first))
        kept = np.flatnonzero(number[who] >= 0)
        kept = kept[np.argsort(who[kept], kind="stable")]
        cells = replace(self[kept], who=number[who[kept]])
        return cells, copies[np.argsort(first)].astype(float)


@dataclass(frozen=True)
class Layer:
    """Some dimensions of the deviations."""

    loadings: Floats  # cells by places by dimensions
    variances: dict[str, Floats | float]  # each animal's variance in them, per squared SD


@dataclass(frozen=True)
class Placed:
    """A block of tests, the cells that took them, and where its parameters stand among all."""

    block: TrialBlock
    cells: Integers
    tests: Integers  # each cell's test in the block
    span: Integers


def own_preferences(cells: Cells, forced: Mask) -> list[Layer]:
    """Deviations of preferences and thresholds, as far as repeated trials can show them.

    An animal that is seen in several groups has further ones in each, which sum to 0 over groups.
    """
    present = cells.stimulus != EMPTY_PLACE
    who = np.broadcast_to(cells.who[:, None], present.shape)[present]
    trials = np.broadcast_to(cells.trials[:, None], present.shape)[present]
    rank, met = _ranks(who, cells.stimulus[present])
    check_size(len(cells.who), met.max() - forced.all())
    contrasts = np.zeros((*present.shape, met.max() - 1))
    contrasts[present] = _helmert(rank, met[who], met.max() - 1)
    level = (present & ~forced[:, None])[..., None].astype(float)

    def layers(key: Integers) -> Iterator[Layer]:
        spread: dict[str, Floats | float] = {}
        keys = np.broadcast_to(key[:, None], present.shape)[present]
        if met.max() > 1 and np.bincount(number_alike(keys, rank), trials).max() > 1:
            spread[PREFERENCE] = 1 / met
            yield Layer(contrasts, {PREFERENCE: 1.0})
        if np.bincount(key, cells.trials * ~forced).max() > 1:
            spread[THRESHOLD] = 1.0
        if spread and not forced.all():
            yield Layer(level, spread)

    each_group = layers(number_alike(cells.who, cells.group))
    return [*layers(cells.who), *by_group(cells, list(each_group))]


def by_group(cells: Cells, layers: Sequence[Layer]) -> Iterator[Layer]:
    """The same deviations afresh in each group, summing to 0, if an animal was seen in several."""
    order, seen = _ranks(cells.who, cells.group)
    if seen.max() < 2:
        return
    groups, own = cells.group.max() + 1, seen[cells.who]
    width = min(seen.max(), groups - 1)
    check_size(len(own), sum(layer.loadings.shape[2] for layer in layers) * (width + 1))
    contrasts, some = _helmert(order, own, width), np.flatnonzero(own < groups)
    contrasts[some, own[some] - 1] = np.sqrt(1 / own[some] - 1 / groups)  # the groups she missed
    for layer in layers:
        crossed = layer.loadings[..., None] * contrasts[:, None, None]
        variances = {name + BY_GROUP: share for name, share in layer.variances.items()}
        yield Layer(crossed.reshape(*cells.stimulus.shape, -1), variances)


def own_effects(name: str, columns: Floats, margins: Floats, forced: Mask) -> tuple[Layer, Floats]:
    """Deviations in a term's effect, and the SD that a unit of them gives each coefficient.

    `columns` (cells by places by coefficients) are freed of `margins`, the terms within this one,
    and made round, so that no level is special.
    """
    both = np.dstack([columns, margins])
    present = both.any(axis=2, keepdims=True)
    if forced.all() and present.all():
        both = both - both.mean(axis=1, keepdims=True)
    flat, size = both.reshape(-1, both.shape[2]), columns.shape[2]
    rest = flat[:, :size] - flat[:, size:] @ np.linalg.lstsq(flat[:, size:], flat[:, :size])[0]
    sizes, turn = np.linalg.eigh(rest.T @ rest / len(both))
    root = turn[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])
    loadings = (rest @ root).reshape(*both.shape[:2], -1)
    return Layer(loadings, {name: 1.0}), np.linalg.norm(root, axis=1)


def _ranks(who: Integers, codes: Integers) -> tuple[Integers, Integers]:
    """Each code's place among those of its animal, and how many each animal has."""
    pairs, pair = np.unique(who * (codes.max() + 1) + codes, return_inverse=True)
    sizes = np.bincount(pairs // (codes.max() + 1))
    return pair - (np.cumsum(sizes) - sizes)[who], sizes


def _helmert(rank: Integers, among: Integers, width: int) -> Floats:
    """Orthonormal contrasts: for each entry, the row of its `rank` in a basis for `among`."""
    k = np.arange(1, width + 1)
    rows = (rank[:, None] < k) - k * (rank[:, None] == k)
    return np.asarray(rows * (k < among[:, None]) / np.sqrt(k * (k + 1)))


class TooLargeError(InputError):
    """Integrating every animal's deviations would take too long."""


def check_size(work: float, dimensions: int) -> None:
    """Refuse a fit whose cells take `work` at each node, if it would run for many minutes."""
    advice = (
        "fit part of them with --where, or give --independent in place of any --id, though its "
        "intervals are too narrow if animals differ"
    )
    if dimensions > MOST_DIMENSIONS:
        raise TooLargeError(
            f"one animal met {dimensions:,} different stimuli or treatments, and a fit of "
            f"individuals takes at most {MOST_DIMENSIONS}; {advice}"
        )
    if (excess := work * usual_nodes(max(dimensions, 1), work) / MOST_WORK) > 1:
        raise TooLargeError(
            f"these trials are at least {excess:.1f} times what a fit of individuals can "
            f"integrate, with {dimensions} deviations for each animal; {advice}"
        )


class Deviations:
    """The layers side by side, laid over the cells."""

    def __init__(
        self, cells: Cells, copies: Floats, placed: Sequence[Placed], layers: Sequence[Layer]
    ) -> None:
        self.cells, self.copies, self.placed = cells, copies, placed
        self.names = list(dict.fromkeys(name for layer in layers for name in layer.variances))
        self.loadings = np.dstack([layer.loadings for layer in layers])
        self.work = sum(
            _cost(kind[0], part.block.size) * counts.any(axis=1).sum()
            for part in placed
            for kind, _, counts in _factors(part.block, cells.counts[part.cells])
        )
        check_size(self.work, self.loadings.shape[2])
        self.variances = np.zeros((len(copies), self.loadings.shape[2], len(self.names)))
        start = 0
        for layer in layers:
            own = slice(start, start := start + layer.loadings.shape[2])
            for name, variance in layer.variances.items():
                self.variances[:, own, self.names.index(name)] = np.reshape(variance, (-1, 1))

    def scaled(self, sds: Floats) -> Floats:
        """Cells by places by dimensions: what a standard normal deviate adds to each preference."""
        return np.asarray(self.loadings * np.sqrt(self.variances @ sds**2)[self.cells.who, None])

    def integral(self, size: int) -> Integral:
        """The marginal likelihood of `size` fixed parameters and the SDs."""
        who, dimensions = self.cells.who, self.loadings.shape[2]
        nodes = usual_nodes(dimensions, self.work)
        ends = np.cumsum(np.bincount(who)) * nodes // _CHUNK
        chunk_of = np.unique(ends, return_inverse=True)[1]
        chunks = [self._chunk(np.flatnonzero(chunk_of == c)) for c in range(chunk_of[-1] + 1)]
        shares = np.zeros(len(self.names))
        for part in self.placed:
            block, forced = part.block, part.block.paradigm == "forced"
            own = self.loadings[part.cells, : block.size]
            squares = np.square(own - forced * own.mean(axis=1, keepdims=True)).sum(axis=1)
            squares *= self.copies[who[part.cells], None] / (block.size - forced)
            shares += np.einsum("cd,cdk->k", squares, self.variances[who[part.cells]])
        return Integral(
            chunks, size, np.maximum(shares / self.copies[who].sum(), 1e-3), nodes, self.work
        )

    def _chunk(self, animals: Integers) -> Chunk:
        first, last = np.searchsorted(self.cells.who, [animals[0], animals[-1] + 1])
        parts = []
        for whole in self.placed:
            own = slice(*np.searchsorted(whole.cells, [first, last]))
            if own.start < own.stop:
                parts.append(Placed(whole.block, whole.cells[own], whole.tests[own], whole.span))
        columns = np.unique(np.concatenate([_parameters(part) for part in parts]))
        rows: dict[Any, list[tuple[Integers, Floats, Floats]]] = {}
        for part in parts:
            block, random = part.block, self.loadings[part.cells, : part.block.size]
            random = np.pad(random, ((0, 0), (0, block.gain + block.shared), (0, 0)))
            both = np.dstack([fixed_design(part, columns), random])
            for kind, weights, counts in _factors(block, self.cells.counts[part.cells]):
                used = counts.any(axis=1)
                piece = self.cells.who[part.cells[used]], weights @ both[used], counts[used]
                rows.setdefault((len(weights), *kind), []).append(piece)
        merged = {k: [np.concatenate(x) for x in zip(*v, strict=True)] for k, v in rows.items()}
        merged = {kind: arrays for kind, arrays in merged.items() if len(arrays[0])}
        width = max(design.shape[1] for _, design, _ in merged.values())
        kernels, designs, start = [], [], 0
        for kind, (_, design, counts) in merged.items():
            own = slice(start, start := start + len(counts))
            kernels.append((own, design.shape[1], partial(*kind[1:], counts)))
            designs.append(np.pad(design, ((0, 0), (0, width - design.shape[1]), (0, 0))))
        fixed, random = np.split(np.concatenate(designs), [len(columns)], axis=2)
        who = np.concatenate([arrays[0] for arrays in merged.values()]) - animals[0]
        variances = self.variances[animals]
        copies = self.copies[animals]
        return Chunk(who, copies, columns, fixed.copy(), random, variances, kernels)


def _cost(kernel: Any, size: int) -> float:
    """The measured time of a kernel, over that of a binary outcome."""
    general = 40 if size == 2 else 50 * size**2
    return {binary_kernel: 1, pair_kernel: 5, several_kernel: 10 * size}.get(kernel, general)


def _parameters(part: Placed) -> Integers:
    slopes = part.span[len(part.span) - part.block.covariates.shape[2] :]
    return np.concatenate([part.span[part.block.columns[part.tests]].ravel(), slopes])


def fixed_design(part: Placed, columns: Integers) -> Floats:
    """Cells by coordinates by parameters, for those parameters that `columns` lists."""
    block = part.block
    design: Floats = 1.0 * (part.span[block.columns[part.tests], None] == columns)
    slopes = part.span[len(part.span) - block.covariates.shape[2] :]
    design[..., np.searchsorted(columns, slopes)] = block.covariates[part.tests]
    return design


def _factors(block: TrialBlock, counts: Floats) -> Iterator[tuple[Any, Floats, Floats]]:
    """A block's likelihood as factors: a kernel, the coordinates that it takes, and its counts."""
    size, forced = block.size, block.paradigm == "forced"
    chosen, silent, same = counts[:, :size], counts[:, -1:], np.eye(block.columns.shape[1])
    if block.gain or block.shared or block.paradigm == "traditional":
        kind = general_kernel, block.paradigm, block.gain, block.shared, size
        yield kind, same, np.hstack([chosen, silent]) if block.paradigm == "unforced" else chosen
        return
    for place in range(size):
        own, wins = np.roll(same, -place, axis=0), chosen[:, place, None]
        if size > 2:
            yield (several_kernel, forced), own, wins
        elif forced:
            yield (binary_kernel,), (own[:1] - own[1:]) / np.sqrt(2), wins
        else:
            yield (pair_kernel if size == 2 else binary_kernel,), own, wins
        if not forced:
            yield (binary_kernel,), -own[:1], silent
