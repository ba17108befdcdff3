"""What the pattern of tests and wins alone says about the stimuli."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from analysis.arrays import Integers
from analysis.estimation.counts import ABSENT, Counts


def anchored_stimuli(counts: Counts) -> NDArray[np.bool_]:
    """Which stimuli a chain of tests links to a recorded count of non-responses."""
    if not counts.recorded.any():
        return np.zeros(len(counts.stimuli), bool)
    groups = _groups(counts, "weak")
    return np.asarray(groups[:-1] == groups[-1])


def one_sided_stimuli(counts: Counts, reference: str | None) -> NDArray[np.bool_]:
    """Which stimuli the data bound on one side only, so that their likelihood has no peak.

    An estimate is finite when chains of wins lead both ways between the stimulus and the zero of
    the scale (Ford 1957), here the reference stimulus or else the option of choosing nobody.
    """
    groups = _groups(counts, "strong")
    zero = -1 if reference is None else counts.stimuli.index(reference)
    return np.asarray(groups[:-1] != groups[zero])


def core_stimuli(counts: Counts) -> NDArray[np.bool_]:
    """Of the most stimuli that tests link, the most that chains of wins link both ways."""
    core = np.ones(len(counts.stimuli), bool)
    for connection in ("weak", "strong"):
        groups = _groups(counts, connection)[:-1]
        sizes = np.bincount(groups, core)[groups] * core
        core = sizes == sizes.max()
    return core


def _groups(counts: Counts, connection: str) -> Integers:
    """Components of the graph of who was chosen over whom. The last node is choosing nobody."""
    nobody = len(counts.stimuli)
    options = np.column_stack([counts.offered, np.where(counts.recorded, nobody, ABSENT)])
    chosen = np.column_stack([counts.chosen, counts.no_response]) > 0
    tests, winners, losers = np.nonzero(chosen[:, :, None] & (options != ABSENT)[:, None, :])
    edges = (options[tests, winners], options[tests, losers])
    wins = coo_array((np.ones(len(tests)), edges), shape=(nobody + 1, nobody + 1))
    return np.asarray(connected_components(wins, connection=connection)[1])
