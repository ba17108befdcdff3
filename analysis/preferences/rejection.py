"""The chance that an exact test rejects, summed over every outcome of the experiment.

Outcomes whose chances add up to less than 1e-12 are passed over, so one test of N females costs
√N steps and not N². A two-sided P value is twice the smaller tail.
"""

import math

import numpy as np
from scipy.special import betainc, gammaln, ndtri, xlog1py, xlogy

from analysis.arrays import Floats, Integers

# Some tables have a P value of exactly 0.05, which rounding must not let pass as below it.
_STRICTLY = 1 - 1e-9
_SMALL_JOB = 1000  # the sum of √N over tests that plain Python does sooner than numba can load


def tail_level(alpha: float, one_sided: bool) -> float:
    """What the P value of one tail must be below."""
    return alpha * _STRICTLY / (1 if one_sided else 2)


def sign_test_power(
    females: Integers, share: float, response_rate: float, alpha: float, one_sided: bool
) -> Floats:
    """Power of the sign test on those who respond, of whom `share` choose the first stimulus."""
    spans = [likely_counts(size, response_rate) for size in females]
    n = np.unique(np.concatenate([counts for counts, _ in spans]))
    level = tail_level(alpha, one_sided)
    # The fewest wins that are significant; the normal approximation is never two too high.
    needed = np.floor((n - ndtri(level) * np.sqrt(n)) / 2 - 2 + ndtri(level)).clip(1, n + 1)
    while (short := _at_least(needed, n, 0.5) >= level).any():
        needed += short
    rejects = _at_least(needed, n, share) + (0 if one_sided else _at_least(needed, n, 1 - share))
    return np.array([chances @ rejects[n.searchsorted(counts)] for counts, chances in spans])


def fisher_power(
    females: Integers,
    shares: tuple[float, float],
    response_rates: tuple[float, float],
    alpha: float,
    one_sided: bool,
) -> Floats:
    """Power of Fisher's exact test between two groups of `females` each.

    In each group a female counts with its response rate, and then succeeds with its share.
    """
    level = tail_level(alpha, one_sided)
    log_factorial = gammaln(np.arange(2 * females.max() + 2) + 1.0)
    p_a, p_b = np.clip(shares, 1e-300, 1 - 1e-16)
    tails = _fisher_tails
    if response_rates != (1, 1) or np.sqrt(females).sum() > _SMALL_JOB:
        from abm.compiler.machine_code import compiled

        tails = compiled(tails)

    def rejects(n_a: Integers, n_b: Integers) -> Floats:
        upper = tails(n_a, n_b, p_a, p_b, level, log_factorial)
        return upper + (0 if one_sided else tails(n_b, n_a, p_b, p_a, level, log_factorial))

    if response_rates == (1, 1):
        return rejects(females, females)
    powers, block = [], np.empty((0, 0))
    n_a = n_b = np.empty(0, np.int64)
    for size in females:
        known, old_a, old_b = block, n_a, n_b
        (n_a, w_a), (n_b, w_b) = (likely_counts(size, rate) for rate in response_rates)
        block, weights = np.full((len(n_a), len(n_b)), np.nan), np.outer(w_a, w_b)
        # Neighbouring sample sizes share most of their pairs of counts.
        kept = known[np.ix_(np.isin(old_a, n_a), np.isin(old_b, n_b))]
        block[np.ix_(np.isin(n_a, old_a), np.isin(n_b, old_b))] = kept
        i, j = np.nonzero(np.isnan(block) & (weights > 1e-17))
        block[i, j] = rejects(n_a[i], n_b[j])
        powers.append(np.nansum(weights * block))
    return np.array(powers)


def _at_least(k: Floats, n: Integers, p: float) -> Floats:
    return np.where(k > n, 0.0, betainc(k, np.maximum(n - k + 1, 1), p))


def likely_counts(n: int, p: float) -> tuple[Integers, Floats]:
    """The counts that a binomial variable may take, and their chances."""
    low, high = (n, n) if p == 1 else _likely(n, p)
    k = np.arange(low, high + 1)
    chances = xlogy(k, p) + xlog1py(n - k, -p) - gammaln(k + 1) - gammaln(n - k + 1)
    chances = np.exp(chances - chances.max())
    return k, chances / chances.sum()


def _likely(n: int, p: float) -> tuple[int, int]:
    """The range outside which a binomial count falls with a chance below 1e-13 (Bernstein)."""
    reach = 10.5 + math.sqrt(110 + 62 * n * p * (1 - p))
    return max(0, int(n * p - reach)), min(n, int(n * p + reach) + 1)


def _fisher_tails(
    n_a: Integers, n_b: Integers, p_a: float, p_b: float, level: float, log_factorial: Floats
) -> Floats:
    powers = np.empty(len(n_a))
    for i in range(len(n_a)):
        powers[i] = _fisher_tail(n_a[i], n_b[i], p_a, p_b, level, log_factorial)
    return powers


def _fisher_tail(
    n_a: int, n_b: int, p_a: float, p_b: float, level: float, log_factorial: Floats
) -> float:
    """The chance that a successes of n_a are significantly more than b of n_b.

    The P value falls with a and rises with b, so the edge of the rejection region is a staircase.
    Each step along it changes the P value by a part of one hypergeometric term.
    """

    def log_ways(n: int, k: int) -> float:
        return float(log_factorial[n] - log_factorial[k] - log_factorial[n - k])

    def table(a: int, b: int) -> float:
        if b > n_b:
            return 0.0
        return math.exp(log_ways(n_a, a) + log_ways(n_b, b) - log_ways(n_a + n_b, a + b))

    (a, last_a), (b, last_b) = _likely(n_a, p_a), _likely(n_b, p_b)
    p_value = 0.0
    for moved in range(min(n_a - a, b) + 1):
        term = table(a + moved, b - moved)
        p_value += term
        if term <= 1e-18 * p_value and (a + moved) * n_b > (b - moved) * n_a:  # past the peak
            break
    yes_a, no_a, yes_b, no_b = math.log(p_a), math.log1p(-p_a), math.log(p_b), math.log1p(-p_b)
    power = beaten = 0.0  # beaten: the chance of a b that this a exceeds significantly
    while a <= last_a:
        term = table(a, b + 1) / (a + b + 1)
        if b <= last_b and p_value < level:
            beaten += math.exp(log_ways(n_b, b) + b * yes_b + (n_b - b) * no_b)
            p_value += term * a
            b += 1
        else:
            if beaten:
                power += beaten * math.exp(log_ways(n_a, a) + a * yes_a + (n_a - a) * no_a)
            p_value -= term * (b + 1)
            a += 1
    return power
