"""Remarks on the text of Lange & Dukas (2009), in three lists that are kept apart."""

# Errors in the printed formulas: place, what is wrong, the correct form.
CORRECTIONS = [
    (
        "The total cost in section 2.3, and eq. 8",
        "The costs of a mating and of a refusal enter as φ + ψ. This is harmless in the example, "
        "where ψ = 0.",
        "φ − ψ",
    ),
    (
        "Eq. 15",
        "With memory m and n observations the old mean gets the weight m/n, so that m = 1 does "
        "not give the average of eq. 14.",
        "The mean moves towards the new value by the share 1 − m(1 − 1/n).",
    ),
    ("Eq. 37", "The denominator disagrees with eq. 38.", "9λu²(z − 2v)²(z + v)"),
    (
        "Eq. 39",
        "A sign is reversed, so that it disagrees with eq. 40.",
        "27u²z = ω(1 − λ)(3u − z)(4v² + z(z − 9u + 2v))",
    ),
]

# Probable faults of the copy that was read: place, what it shows, how it is read.
DAMAGE = [
    ("Eq. 11", "The last factor has one prime.", "G_V G_U″ − (1/ω + G_U) G_V″ > 0"),
    (
        "Eq. 23",
        "The third case, for an uncourted female, is blank.",
        "Neither coefficient is 0, as eq. 16 implies.",
    ),
    (
        "Eq. 34",
        "The layout is lost, and the term 36v²(λ − 1)³ω³u appears once with ω².",
        "With ω³ both times, it is Cardano's formula for the root of eq. 39.",
    ),
    ("Eq. 35", "It is missing.", "The root of eq. 40."),
    (
        "Figures 1 to 9",
        "Only the captions remain, and that of Figure 4C breaks off.",
        "From the captions and the text.",
    ),
]

# Our own modelling choices: place, what the paper says or leaves open, what is done here.
CHOICES = [
    (
        "Eq. 15",
        "Memory above 1 gives an observation a weight reciprocal to it.",
        "The nth female gets the weight 1/(mn). Memory may not exceed the count at which each mean "
        "starts.",
    ),
    (
        "Eqs 16 and 23",
        "A female who is not courted moves both means.",
        "So she does in the two printed readings. Our default files her as refusing, as nearly all "
        "such females are, which keeps mean thresholds near the best one, as in Figure 7A.",
    ),
    (
        "Eqs 18 to 20, and 44 to 47",
        "The appendix leaves out the rescaling by l, and with k = κλ full knowledge draws the "
        "means only part of the way to v = l·u.",
        "Eq. 18 is followed. One reading uses k = κ/2, which draws them all the way.",
    ),
    (
        "Eqs 21 to 23",
        "Eq. 21 expands afresh at each step, while Figure 3 and section 4.3 speak of one point. "
        "Eqs 22 and 23 do not show the memory.",
        "One reading expands afresh, and the others about the true means. Memory enters as in "
        "eq. 15.",
    ),
    (
        "Eqs 26 to 29",
        "They give the densities of attractiveness, but no clock for a female.",
        "Her accepting stage ends at the sum of three new draws, which gives eq. 27. A cycle takes "
        "a day on average, and β + γ is below 1.",
    ),
    (
        "Section 4.1",
        "It gives no initial thresholds or beliefs, and no levels of memory and knowledge.",
        "Five starts from 0.02 to 0.34. They average the best threshold, as the fixed strategy "
        "does in Figure 7A. Each has the beliefs that would make it best, counted as one "
        "observation. Levels are in steps of 0.25, the values that section 4.2 mentions.",
    ),
    (
        "Section 4.1",
        "Thresholds are kept positive, and a life lasts 600 minutes.",
        "They are also kept at or below 1. A mating counts if its courtship ends within the life.",
    ),
    (
        "Abstract; section 3.3",
        "A changing environment is represented by limited memory.",
        "It is also simulated: the upper bound y of attractiveness switches at random between 1 "
        "and a lower value.",
    ),
    (
        "Section 5",
        "Bush and Mosteller's operator acts on the probability of a response.",
        "The response is to court a female who would refuse, and his threshold is the one that "
        "gives that probability.",
    ),
    (
        "Appendix A.3",
        "β and γ could be found numerically from the two means.",
        "Most pairs of means belong to no population, so he takes the one whose means are nearest.",
    ),
]
