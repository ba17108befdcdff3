"""The exact choices of a female who recognises callers first, and compares only those.

With z the species feature and a the attraction feature, caller i is chosen when his whole call
evokes some x above a_i, so that he is recognised, and each rival either evokes less or is not
recognised: P_i = ∫_{a_i}^∞ φ(x − a_i − z_i) Π_{j≠i} Φ(max(x − a_j, 0) − z_j) dx. Shared noise
moves every z alike, and is averaged over.
"""

import math

import numpy as np
from scipy.special import ndtr

from analysis.arrays import Floats
from analysis.chorus.choice import gauss_panels
from analysis.preferences.probability import log_density
from analysis.results.theory import NoTheoryError

MOST_WORK = 6e7  # nodes times callers: about a second
_CELLS = 2**20  # of those, held at once


def species_first_table(
    z: Floats, attraction: Floats, shared_noise: float = 0.0, most_work: float = MOST_WORK
) -> Floats:
    """The chance of choosing each caller, for many females: `z` has a row for each.

    Both features are in SDs of the noise, and `z` is measured from the threshold.
    """
    own_sd = math.sqrt(1 - shared_noise)
    z, attraction, ramp = z / own_sd, attraction / own_sd, math.sqrt(shared_noise) / own_sd
    width = 2 / (1 + math.log2(len(attraction)) / 4)  # the strongest of many varies less
    kinks = np.unique(attraction)
    panels = math.ceil((np.ptp(z + attraction, axis=1).max() + 14) / width)
    shared_panels = math.ceil(13 * max(ramp / width, 0.5))
    cells = 8 * (panels + len(kinks)) * len(attraction)
    if cells * len(z) * (8 * shared_panels if ramp else 1) > most_work:
        raise NoTheoryError(
            "exact theory of species-first would take too long for these callers and places"
        )
    shared, weights = np.zeros(1), np.ones(1)
    if ramp:
        shared, weights = gauss_panels(np.linspace(-6.5, 6.5, shared_panels + 1), 8)
        weights = weights * np.exp(log_density(shared))

    def chances(rows: Floats) -> Floats:
        means = rows + attraction
        grid = np.linspace(means.min(axis=1) - 7, means.max(axis=1) + 7, panels + 1, axis=1)
        edges = np.sort(np.hstack([grid, kinks.clip(grid[:, :1], grid[:, -1:])]))
        pieces = math.ceil(cells / _CELLS)  # among many callers, even one row is too large
        x, steps = (np.array_split(each, pieces, axis=1) for each in gauss_panels(edges, 8))
        return np.asarray(sum(integral(rows, *piece) for piece in zip(x, steps, strict=True)))

    def integral(rows: Floats, x: Floats, steps: Floats) -> Floats:
        species = x[:, None, :] - attraction[:, None]
        gap = species.clip(min=0) - rows[:, :, None]
        beaten = ndtr(gap)
        leads = (species > 0) * np.exp(log_density(gap)) / beaten.clip(min=1e-300)
        return np.asarray(np.einsum("fcx,fx->fc", leads, steps * beaten.prod(axis=1)))

    every = (z[:, None, :] + ramp * shared[:, None]).reshape(-1, z.shape[1])
    parts = np.array_split(every, min(len(every), math.ceil(len(every) * cells / _CELLS)))
    table = np.concatenate([chances(rows) for rows in parts])
    return np.asarray(weights @ table.reshape(len(z), len(shared), -1))
