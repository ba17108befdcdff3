"""The words round the study's figures and tables."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from experiments.chorus.tables import Fits
from experiments.chorus.wording import FORM_NAMES, RULE_NAMES, deviance, p_text, p_value
from matechoice import Panel

CITATION = (
    "Phelps, Rand & Ryan (2006). A cognitive framework for mate choice and species recognition. "
    "American Naturalist 167: 28–42."
)

PREMISE = (
    "A male túngara frog calls with a whine, and may add a chuck. A one-choice test plays a female "
    "one call and a two-choice test two, and she may approach none. In the paper's model each call "
    "evokes a noisy response, and she takes the strongest that passes a threshold. A call's "
    "preference is its mean response, in standard deviations (SD) of the noise above the "
    "threshold. 20nsf and 40nsf are whines made 20% and 40% like another species', and 20+ch and "
    "40+ch are the same with a chuck."
)
STOOD_IN_FOR = ("figure-6", "figure-7")  # the paper does not print their data

CAPTIONS = {
    "figure-1": (
        "Figure 1. A noisy response, a threshold and a choice",
        "Two calls have preferences of 1 and 0.5. A shows the responses that each evokes in "
        "simulated females (steps) over the exact densities (lines). Heard alone, a call is "
        "approached if its response is above the threshold. In B each point is a simulated female "
        "who hears both: she takes the stronger, unless both are below the threshold.",
    ),
    "figure-2": (
        "Figure 2. One scale, four ways to score it",
        "The top row is the exact chance of each outcome, at any preferences for calls a and b. "
        "The bottom row follows the two dashed lines, with simulated females as points and 95% "
        "intervals. A forced choice would depend only on the difference between the calls, and "
        "give straight contours. Those in B bend below the threshold, where few females respond.",
    ),
    "figure-3": (
        "Figure 3. Which design can tell two calls apart?",
        "The exact power of a one-tailed test at the 5% level, with 20 females for each call. In A "
        "each call is played alone. In B each is played against a referent that 90% of females "
        "recognise. C is their difference. Arrows point to the greatest advantage of each design, "
        "in the paper's two zones.\n\n"
        "D adds a design that the paper does not consider: the same 40 females choose directly "
        "between the two calls. Lines are exact, and points are experiments on simulated females, "
        "with 95% intervals.",
    ),
    "figure-5": (
        "Figure 5. The printed counts, and what one scale expects",
        "20nsf and 40nsf are whines made 20% and 40% foreign, and 20+ch and 40+ch are the same "
        "with a chuck. "
        "Bars are the paper's real females, and letters its panels. The dashed line is the fewest "
        "responses that are significantly more than the 2 in 20 to a silent speaker. Marks are the "
        "counts expected when one preference for each call is fitted to all twelve tests. The "
        "basic model expects too many to ignore a lone call, and choices between two to be less "
        "clear-cut than they were. A raised threshold, the authors' own account, mends the first. "
        "Our own variant, in which the calls share their noise, as they would if females differ in "
        "readiness, helps with both. In the last two tests the non-responses are unknown, and "
        "only the split is fitted. (The paper's Figure 4 shows sonograms, and is not redrawn.)",
    ),
    "figure-6": (
        "Our stand-in for Figure 6. The same difference, measured in two tasks",
        "If one scale serves both tasks, the differences between calls played apart and together "
        "lie on one line. The basic model gives it a slope of 1, and the paper found 1.58. A shows "
        "the four real pairs that can be recomputed, with 95% intervals of the two-choice "
        "estimate. Open points assume that 20 females were tested.\n\nB and C are simulated, from "
        "assumed preferences, and are not the paper's data. B is one study of the basic model. C "
        "gives the median slope and its 95% range over many. A result such as 14:0 has no finite "
        "estimate, and the paper does not say what it did with these. The Jeffreys penalty shrinks "
        "them; the other estimators stop at a limit, and the wider the limit the steeper the "
        "slope.",
    ),
    "figure-7": (
        "Our stand-in for Figure 7. What could make females sharper, and slower to respond?",
        "All of this is simulated, from assumed preferences. A female who waits listens up to five "
        "times, until one call leads by 2 SD (or by 3, if she waits for more). If none does, she "
        "settles for the leader or leaves. One who defers is the Bayesian of the next figure, with "
        "up to 12 looks, or cut short after 5. A and B give medians and 95% ranges over simulated "
        "studies. Only waiting and deferring make hard choices slow: C is one study of females who "
        "wait and then leave. The rise in threshold and the shared noise come from the printed "
        "counts. The other settings are illustrations, not fitted to the paper's summaries.",
    ),
    "rival-rules": (
        "Our figure. One scale and its three rivals, on the printed counts",
        "Grey bars are the 95% intervals of the share of real females who took the first call, "
        "with a tick at the share itself. In the last two tests it is of those who responded. Each "
        "rule is fitted to all twelve tests: open circles are its exact chances, and dots are "
        "simulated females who follow it, with 95% intervals. One scale has only the raised "
        "threshold that the authors propose. Each rival has every allowance: in two-choice tests "
        "its threshold, its noise and the share of that noise common to both calls are all free. "
        "A table below gives every rule in every form.\n\n"
        "In species first, she recognises a call by its whine and compares chucks only among calls "
        "that she has recognised. In the gated rule, a chuck counts only after a whine that "
        "signals her species. Neither lets a chuck help 40nsf alone. Feature weighting owes its "
        "close fit to the allowances: it needs no weight other than 1, at which it is one scale.",
    ),
    "deferred-decision": (
        "Our figure. The Bayesian deferred decision that the paper suggests",
        "She starts by believing each call to lie about her threshold, give or take 1 SD, and "
        "updates that at each of up to 12 looks, or spells of listening. She gains her mate's "
        "preference, or 0 if she leaves, and pays for each look. "
        "A shows the beliefs at which it is best to listen again, "
        "at a cost of 0.02 SD a look: where two options are nearly tied, and ever more narrowly. B "
        "is the mean latency for two calls whose mean preference is 0.75, and C the latencies for "
        "the calls of Figure 1. Lines and bars are exact, and points are simulated females with "
        "95% intervals.",
    ),
    "individual-females": (
        "Our figure. Females who differ lastingly",
        "Eq. 1 gives each female her own preferences. Here they, or her threshold, are normal "
        "between females, and each chooses four times between the calls of Figure 1. In A, either "
        "difference changes the share who do not respond just as more noise would: each call's own "
        "noise for preferences, and shared noise for thresholds. Only B, how far "
        "a female's trials agree beyond those of two females, shows that it lasts. Lines are "
        "exact, and points are simulated females with 95% intervals.",
    ),
}


MODEL_NAMES = {
    "plain": "the basic model",
    "shift": "raised threshold with two calls (the authors')",
    "gain": "less noise with two calls",
    "shift+gain": "both of those",
    "shared": "shared noise (ours)",
}
_FITTED = {
    "shift": "rise in threshold",
    "gain": "noise divided by",
    "shared_noise": "shared noise",
    "deviance": "deviance",
    "df": "df",
}


def panel(name: str, draw: Callable[..., Figure], **parts: pd.DataFrame) -> Panel:
    """A figure of these tables, under its title. Its one table tells the source of each row."""
    table = pd.concat(parts, names=["source"]).reset_index("source").reset_index(drop=True)
    ours = "ours-for-" * (name in STOOD_IN_FOR)
    return Panel(ours + name, *CAPTIONS[name], draw(*parts.values()), table)


def summary(models: pd.DataFrame, studies: int) -> str:
    """The model and the experiment, for a reader without the paper."""
    plain, shift, shared = (models.loc[name] for name in ("plain", "shift", "shared"))
    return (
        "Playing a female frog one call tests whether she recognises it, and playing two tests "
        "which she prefers. The two tests often seem to disagree, as though she had one faculty "
        "for species and another for mates. The paper argues that a single rule explains both: "
        "each call evokes a noisy response, and she takes the strongest if it passes a threshold."
        "\n\nIts stimuli are the túngara frog's own whine; 20nsf and 40nsf, which are whines "
        "changed 20% and 40% of the way towards another species'; and 20+ch and 40+ch, the same "
        "with a chuck added.\n\n"
        "The paper prints the counts of twelve tests of these calls, and one scale is fitted to "
        "them here in three main forms. A small deviance is a close fit. The basic model treats "
        f"both tasks alike, and leaves {deviance(plain)}, a misfit that the authors report "
        f"and a bootstrap confirms (P = {plain['bootstrap_p']:.3f}). Their "
        "own account adds a raised threshold when two calls play, and leaves "
        f"{deviance(shift)}; the verdict on one scale rests on this form. A variant of ours, in "
        f"which two calls share their noise, leaves {deviance(shared)}, and is listed among our "
        "findings.\n\nThe paper only summarises its "
        "third study, which compares 29 pairs of calls, so those cannot be recomputed. In their "
        f"place stand {studies:,} simulated studies of the same design for each kind of female. "
        "They rest on assumed preferences, and are labelled as simulated wherever they appear."
        "\n\nThe paper was read from a damaged copy without its figures, and without "
        "the authors' Matlab files."
    )


def further_tables(
    tests: pd.DataFrame, models: pd.DataFrame, fits: Fits, simulated: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The study's further tables, by title, with headings in words."""
    compared = _FITTED | {
        "p_value": "P of fit",
        "aic": "AIC",
        "ratio_p": "P against the basic",
        "ratio_bootstrap_p": "the same, by bootstrap",
    }
    medians = {
        "slope": "slope",
        "r_squared": "R²",
        "excess_no_response": "tests with excess non-response",
        "latency_r_squared": "latency R²",
        "as_steep": "share as steep as the paper",
    }
    errors = {
        "slope_rejects": "slope above 1",
        "excess_rejects": "excess non-response",
        "feature_rejects": "bonus for the chuck",
    }
    repeats = simulated.set_index(["female", "estimator"])
    preferences = pd.DataFrame({MODEL_NAMES[name]: fit.preferences for name, fit in fits.items()}).T
    recomputed = tests.assign(**{"one-tailed P": tests["log10_p"].map(p_value)})
    return {
        "The printed tests, done again": recomputed.drop(columns="log10_p"),
        "Models fitted to the printed counts": _headed(models.rename(MODEL_NAMES), compared),
        "Preferences under each model": preferences.round(2).rename_axis("model").reset_index(),
        "Simulated studies: medians": _headed(repeats, medians),
        "Simulated studies of the basic model: false alarms of one-sided 5% tests": _headed(
            repeats.loc[simulated["female"].iloc[0]], errors
        ),
    }


def rival_table(rivals: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each rule's fit in each form, under its title."""
    named = rivals.rename(RULE_NAMES, level="rule").rename(FORM_NAMES, level="form")
    table = _headed(named, _FITTED)
    table["P of fit"] = rivals["p_value"].map(p_text).to_numpy()
    return {"One scale and its rivals, fitted to the printed counts": table}


def _headed(table: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
    short = table[list(headings)].map(lambda value: float(f"{value:.{4 if value > 9 else 3}g}"))
    return short.rename(columns=headings).reset_index()
