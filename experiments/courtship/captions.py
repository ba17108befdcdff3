"""The words round the study's figures."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.courtship.design import REPLICATES, STARTS, VISIBLE_PREVALENCE
from experiments.courtship.tables import ridge_slope
from matechoice import Panel

CITATION = (
    "Lange & Dukas (2009). Bayesian approximations and extensions: optimal decisions for small "
    "brains. Journal of Theoretical Biology 259: 503–516."
)

PREMISE = (
    "A male fly courts only females above a threshold of attractiveness, and can learn it from "
    "those he meets. The Bayes strategy works it out exactly; the linear, quadratic and cubic ones "
    "approximate it; the fixed one never learns. Each learner is tried in 25 cells: five levels of "
    "memory by five of innate knowledge, both from 0 to 1. Gain is the per cent by which his "
    "matings exceed the fixed strategy's."
)

CAPTIONS = {
    "figure-2": (
        "Figure 2. Females cycle between refusing and accepting",
        "A female's attractiveness jumps to a low value, rises while she refuses males, and rises "
        "further in a brief spell in which she accepts them; then she starts again. A and B show "
        "three random distances that set these stages. She starts to accept at the sum of the "
        "first two, and stops at the sum of three new draws, so she has an accepting stage even "
        "where the third is 0. The paper's simulations use the limit on the right.\n\n"
        "C and D follow one simulated female, with the accepting stage (green) stretched to "
        f"{VISIBLE_PREVALENCE:.0%} of the time so that it shows. She skips it if she is already "
        "past its end. E and F show a simulated pool after five cycles at the paper's 1% (points, "
        "with 95% intervals) over the paper's densities (lines). The two kinds of female overlap "
        "widely, so attractiveness is a weak cue.",
    ),
    "figure-3": (
        "Figure 3. The best threshold and its approximations",
        "A male's beliefs are two numbers: the mean attractiveness of females who refuse (u) "
        "and of those who accept (v). Solid contours give the threshold that would be best if "
        "he were right, which is what the Bayes strategy uses. Dashed contours are the "
        "polynomials that the simpler strategies use, expanded about the truth (dot). Shading "
        "marks where each is within 0.01 of the exact threshold.",
    ),
    "figure-4": (
        "Figure 4. What a threshold costs",
        "A higher threshold makes acceptance likelier (A1) but means more searching. The time "
        "spent on each mating, the mating itself aside, is least at the dots (A2), and the "
        "minimum is shallow: that is why learning can gain only a few per cent.\n\n"
        "Many wrong beliefs give the right threshold; they form the dark ridge in B, whose "
        f"slope is {ridge_slope():.2f} (black arrow). Innate knowledge ties v to 1.5 u (orange "
        "arrow), so it moves beliefs across the ridge and changes the threshold (C).",
    ),
    "figure-5": (
        "Figure 5. Mating success of the five strategies",
        "Matings in a life, averaged over the five initial thresholds, with 95% intervals. A "
        "learner above the grey line does better than a male who keeps his initial threshold. The "
        "dashed line is a male born with the best threshold. The paper's surfaces are shown here "
        "as one slice for each level of memory.",
    ),
    "figure-6": (
        "Figure 6. Sampling error",
        "The standard error of the mean matings of 10,000 males. Counting matings, as the paper "
        "does, gives an error as large as many of the differences between strategies. Summing each "
        "male's chance of mating over his encounters has the same mean and far less error, so the "
        "other figures use that. Boxes show quartiles and range.",
    ),
    "figure-7": (
        "Figure 7. Thresholds and their flexibility",
        "A: a male's threshold averaged over his encounters, against the best fixed one (dashed). "
        "B: the paper's flexibility, that average less his last threshold. The fixed strategy is "
        "left out, since it keeps its initial threshold and has a flexibility of 0.",
    ),
    "figure-8": (
        "Figure 8. The linear strategy with other slopes",
        "Both slopes of the linear approximation are scaled together. Lines show the change from "
        "the slopes as derived, in percentage points of gain, with 95% intervals.",
    ),
    "readings": (
        "Four readings of the learning equations",
        "Gain over the fixed strategy, in per cent; blue is a profit and red a loss. The printed "
        "equations contradict each other, so any simulation must repair them. The default is in "
        "the appendix. Under half_knowledge, full knowledge enforces the innate ratio of "
        "the two means exactly. Under ignore_uncourted, a male learns only from females that he "
        "courts. Under step_memory, the nth female gets the weight m/n, and each correction is "
        "added to his last threshold. The alternatives have a fifth of the males.",
    ),
    "populations": (
        "The same males among other females",
        "Gain over the fixed strategy, in per cent, when females follow the full model of Figure 2 "
        "and males still assume its limit. Compare the top row of the figure above. These runs "
        "have a tenth of the males.",
    ),
    "sex-ratio": (
        "Beyond the paper: when males compete",
        "The paper's females are endless. Here they are a finite pool, and a mating sends a female "
        "back to the start of her cycle. Lines are a mean-field theory; points are simulated "
        f"pools, with 95% intervals from {REPLICATES} replicates, set slightly apart.\n\n"
        "As males grow common they use up the accepting females (A), the attractive ones first. "
        "Since females then limit matings, it hardly matters which threshold all males share, and "
        "the two lines coincide. It matters to each male, though. The best reply, the threshold "
        "that no single male can improve on when all keep it, falls towards courting everyone "
        "(B). Learners, whom a quick run leaves out, assume the paper's population, in which "
        "accepting females are never used up, and stay too choosy.",
    ),
}


def panel(name: str, figure: Figure, table: pd.DataFrame) -> Panel:
    """A figure and its table, under the title and caption of this name."""
    return Panel(name, *CAPTIONS[name], figure, table)


def summary(males: int) -> str:
    """The model and the experiment, for a reader without the paper."""
    return (
        "A male fruit fly has ten hours to mate as often as he can. Finding a female takes a "
        "minute, courting her another, and mating twenty. Only one female in a hundred will accept "
        "him, and those tend to be more attractive, so he courts only females above a threshold. "
        "He does not know the best threshold, but can learn it from the mean attractiveness of the "
        "females who refuse and of those who accept.\n\n"
        "The Bayes strategy computes the best threshold for his two estimates. The linear, "
        "quadratic and cubic strategies approximate that calculation, and the fixed strategy never "
        "learns. Memory runs from 0, where he recalls only the last female, to 1, where he "
        "averages them all. Innate knowledge, from 0 to 1, is his trust that accepting females are "
        "1.5 times as attractive as refusing ones. The paper argues that the linear rule does as "
        "well as Bayes, or better.\n\n"
        f"A cell is one of 25 pairs of memory and knowledge. Each was run with {males:,} males at "
        f"each of the initial thresholds {', '.join(map(str, STARTS))}. Gain is the per cent by "
        "which a strategy's matings exceed the fixed strategy's, and differences in gain are given "
        "in points. The paper gives neither its initial thresholds nor a consistent learning rule, "
        "so a claim that fails here may have held in the authors' own program; the tables below "
        "give the verdicts under three other readings. The paper was read in a copy without its "
        "figures or supplement, so figures follow their captions, and a few of the corrections in "
        "the appendix may be faults of that copy."
    )
