"""Tune each rule, score it on fresh seeds, and do so again in other worlds."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from abm.engine.runner import Pause, in_order, thread_count
from abm.engine.seed import choose_seed
from abm.errors import InputError
from analysis.arrays import Floats
from analysis.results.prediction import theory_of
from analysis.results.progress import progress_bar
from experiments.portable import fingerprint
from experiments.strategies.tournament.arena import (
    Arena,
    Strategy,
    entrants,
    home_arena,
    other_arenas,
    refusal,
)
from experiments.strategies.tournament.ranking import margin, rank, standard_error
from experiments.strategies.tournament.result import Tournament
from experiments.strategies.tournament.tuning import BATCHES, Simulator, Tuned, tune

FEWEST_SCORED, MOST_SCORED = 1000, 10**9
HOME_WEIGHT = 5  # the given world has this many times the females of each other world


@dataclass(frozen=True)
class Score:
    """How one rule did in one world, by batch: as tuned there, and as `carried` from home."""

    tuned: Tuned
    payoffs: Floats
    tuning_error: float
    unmated: float
    cut_off: float
    theory: float
    carried: Floats | None


def tournament(
    rules: Iterable[str] | None = None,
    *,
    females: int | None = None,
    costs: Iterable[float] | None = None,
    noises: Iterable[float] | None = None,
    rng: Any = None,
    threads: int | None = None,
    progress: bool = True,
    **parameters: Any,
) -> Tournament:
    """Rank search rules by their share of what the optimal policy gains over no choice.

    Each rule is tuned, by theory or else by simulation, and scored on random numbers that tuning
    never saw. Its payoff is a mean over all females, mated or not. All this is then repeated in
    other worlds.

    Parameters
    ----------
    rules
        The names of the rules; by default all that take whole looks, your own included.
    females
        The number on whom each rule is scored. By default a million, or fewer for long searches.
    costs, noises
        The `cost` and `noise_sd` of the other worlds; by default a quarter, half, twice and four
        times the given value. Pass ``()`` for none.
    rng
        A seed, which alone fixes the result. Without one, a fresh seed is drawn and reported.
    threads
        By default, one for each core.
    progress
        Whether to show a progress bar.
    **parameters
        The world: `mean_quality`, `quality_sd`, `noise_sd`, `search_time`, `cost` and
        `unmated_payoff`. A rule's parameter that is given here is held. Its other numbers are
        tuned if they have a `usual` range or are declared to be strategy.

    Returns
    -------
    Tournament
        The `ranking`, each rule's `strategies`, what was `tuned`, and the other `worlds`.

    Examples
    --------
    >>> result = tournament(["threshold", "random"], females=10_000, costs=(), noises=(), rng=1)
    >>> list(result.ranking["rule"])
    ['threshold', 'random']
    >>> result.tuned
    {'threshold': ['threshold'], 'random': []}
    """
    seed, threads = choose_seed(rng), thread_count(threads)
    home = home_arena(parameters)
    count = _sample_size(home, females)
    held, notes = entrants(rules, home, parameters)
    away: list[Arena] = []
    for name, values in ("cost", costs), ("noise_sd", noises):
        arenas, left_out = other_arenas(home, name, values)
        away, notes = away + arenas, notes + left_out
    visits = [(a, rule) for a in away for rule in held if not refusal(a, rule, held[rule])]
    scores: dict[Arena, dict[str, Score]] = {arena: {} for arena in (home, *away)}

    with progress_bar("Tournament", progress) as report:
        work, done = HOME_WEIGHT * len(held) + len(visits), 0

        def score_all(pairs: list[tuple[Arena, str]], weight: int) -> None:
            nonlocal done
            size = BATCHES * math.ceil(max(count * weight / HOME_WEIGHT, FEWEST_SCORED) / BATCHES)
            tasks = (
                partial(_score, arena, rule, held[rule], scores[home].get(rule), seed, size)
                for arena, rule in pairs
            )
            results = in_order(tasks, threads, lambda: report(done / work))
            for (arena, rule), score in zip(pairs, results, strict=True):
                scores[arena][rule], done = score, done + weight

        # Users' rules are registered last, and go first here so that a mistake shows at once.
        score_all([(home, rule) for rule in reversed(held)], HOME_WEIGHT)
        score_all(visits, 1)

    codes = {rule: fingerprint(home.setup(rule, held[rule])) for rule in held}
    ordered = {a: {r: each[r] for r in held if r in each} for a, each in scores.items() if each}
    return Tournament(
        seed=seed,
        parameters={**home.values, "females": count},
        held={key: value for each in held.values() for key, value in each.items()},
        no_choice_payoff=home.floor,
        optimal_payoff=home.ceiling,
        no_choice=home.no_choice,
        strategies={rule: score.tuned.strategy for rule, score in ordered[home].items()},
        tuned={rule: score.tuned.names for rule, score in ordered[home].items()},
        worlds=pd.concat([_standings(*each) for each in ordered.items()], ignore_index=True),
        losses=_losses(ordered),
        fingerprints={rule: code for rule, code in codes.items() if code},
        notes=[*_notes(home, ordered), *notes],
    )


def _sample_size(home: Arena, females: Any) -> int:
    """As asked, in whole batches; or a million, and fewer where searches are very long."""
    if females is None:
        return int(np.clip(round(2e8 / (home.span - home.world.search_time), -4), 2e4, 1e6))
    count: int = home.world.replace(females=females).females
    if not FEWEST_SCORED <= count <= MOST_SCORED:
        raise InputError(
            f"females must be from {FEWEST_SCORED:,} to {MOST_SCORED:,} here, got {count:,}"
        )
    return BATCHES * math.ceil(count / BATCHES)


def _score(
    arena: Arena,
    rule: str,
    held: Strategy,
    at_home: Score | None,
    seed: int,
    females: int,
    pause: Pause,
) -> Score:
    """Every rule is scored on one seed, which tuning never sees."""
    tuning, scoring = np.random.SeedSequence(seed).generate_state(2).tolist()
    simulator = Simulator(arena, rule, pause)
    guess = at_home.tuned.strategy if at_home else None
    if guess and refusal(arena, rule, guess):
        guess = None
    each_try = max(females // 20, 500)
    tuned = tune(simulator, held, guess, tuning, each_try)
    setup = arena.setup(rule, tuned.strategy)
    if not at_home and simulator.batches(tuned.strategy, scoring, BATCHES)[2] == 1:
        raise InputError(
            f"rule {rule} never decides: at the best parameters found, none of {BATCHES} females "
            "finished her search in time"
        )
    payoffs, unmated, cut_off = simulator.batches(tuned.strategy, scoring, females)
    carried = simulator.batches(guess, scoring, females)[0] if guess and tuned.method else None
    # Tuning by simulation cannot resolve less than the standard error of one try.
    error = standard_error(payoffs) * math.sqrt(females / each_try) * (tuned.method == "simulation")
    expected = theory_of(setup).values.get("payoff", math.nan)
    return Score(tuned, payoffs, error, unmated, cut_off, expected, carried)


def _standings(arena: Arena, scores: dict[str, Score]) -> pd.DataFrame:
    payoffs = {rule: score.payoffs for rule, score in scores.items()}
    errors = {rule: score.tuning_error for rule, score in scores.items()}
    table = rank(payoffs, errors, arena.floor, arena.gain)

    def column(of: Callable[[Score], Any]) -> list[Any]:
        return [of(scores[rule]) for rule in table["rule"]]

    table.insert(0, "cost", arena.world.cost)
    table.insert(1, "noise_sd", arena.world.noise_sd)
    return table.assign(
        share_theory=column(lambda score: (score.theory - arena.floor) / arena.gain),
        payoff_theory=column(lambda score: score.theory),
        no_choice=arena.no_choice,
        unmated=column(lambda score: score.unmated),
        cut_off=column(lambda score: score.cut_off),
        tuned_by=column(lambda score: score.tuned.method),
        tuned=column(lambda score: ", ".join(score.tuned.names)),
        strategy=column(lambda score: score.tuned.strategy),
    )


def _losses(scores: dict[Arena, dict[str, Score]]) -> pd.DataFrame:
    rows = []
    for arena, each in scores.items():
        for rule, score in each.items():
            if score.carried is not None:
                lost = score.payoffs - score.carried
                mean, half = lost.mean(), margin(lost)
                where = arena.world.cost, arena.world.noise_sd
                rows.append((*where, rule, mean, mean - half, mean + half, mean / arena.gain))
    columns = ["cost", "noise_sd", "rule", "loss", "loss_low", "loss_high", "share_lost"]
    return pd.DataFrame(rows, columns=columns)


def _notes(home: Arena, scores: dict[Arena, dict[str, Score]]) -> Iterable[str]:
    """What a reader of the ranking must know."""
    if home.no_choice:
        yield (
            "no choice is best here: no rule can beat accepting the first male unseen, so there "
            "is no gain to share and the rules are ranked by payoff"
        )
    for rule, score in scores[home].items():
        yield from (f"{rule}: {note}" for note in score.tuned.notes if not home.no_choice)
        if score.cut_off:
            yield (
                f"{rule}: {100 * score.cut_off:.2g}% of females were cut off still searching, "
                "and count as unmated"
            )
        if score.unmated > score.cut_off:
            yield (
                f"{rule}: {100 * score.unmated:.3g}% of females ended unmated, and got "
                f"unmated_payoff={home.world.unmated_payoff:g} less the cost of their time"
            )
        if score.payoffs.mean() - home.ceiling <= margin(score.payoffs, comparisons=10_000):
            continue
        if score.unmated and home.giving_up_pays:
            yield f"{rule} beats the optimum, which always mates, because giving up pays here"
        else:
            yield (
                f"{rule} beats the optimum, so it must use what a female cannot know, such as "
                "me.male_quality, or not pay for her time"
            )
    for arena, each in scores.items():
        where = f"cost={arena.world.cost:g} noise_sd={arena.world.noise_sd:g}"
        if arena.no_choice and not home.no_choice:
            yield f"no choice is best at {where}"
        if absent := [rule for rule in scores[home] if rule not in each]:
            yield f"left out at {where}, where they are not defined: {', '.join(absent)}"
