"""Where the printed formulas of Lange & Dukas (2009) need correcting: place, problem, remedy."""

CORRECTIONS = [
    (
        "Eq. 1",
        "It never holds in the example: whatever his threshold, fewer than 3% of the females that "
        "a male courts accept.",
        "Drop it; the optimum of eq. 10 does not need it.",
    ),
    (
        "C_tot and eq. 8",
        "The time of a mating enters as φ + ψ. This is harmless in the example, where ψ = 0.",
        "φ − ψ",
    ),
    ("Eq. 11", "The last factor is a first derivative.", "G_V G_U″ − (1/ω + G_U) G_V″ > 0"),
    (
        "Eq. 15",
        "The old mean gets the weight m/n, which is the reverse of averaging.",
        "The mean moves towards the new value by the share 1 − m(1 − 1/n).",
    ),
    (
        "Eqs 16 and 23",
        "A female who is not courted moves both means, which drags the threshold far below the "
        "optimum that Figure 7A reports.",
        "File her as refusing, as nearly all such females are.",
    ),
    (
        "Eqs 18 to 20",
        "With k = κλ, full knowledge does not enforce v = l·u, although the text says so.",
        "Kept as printed. The half_knowledge reading uses k = κ/2, which does enforce it.",
    ),
    (
        "Eq. 21",
        "Expanding afresh at each step and adding to the last threshold lets errors pile up.",
        "Expand once, about (u, v) = (1/3, 1/2), as in Figure 3.",
    ),
    ("Eqs 22 and 23", "The memory m is missing.", "Include it as in eq. 15."),
    (
        "Eq. 28",
        "It is written as a ratio of distribution functions.",
        "It compares total masses: eqs 31 and 32 integrate to 1 − λ and λ.",
    ),
    ("Eq. 29", "The accepting stage can get a negative length.", "Require β + γ < 1."),
    ("Eq. 34", "The first term 36v²(λ − 1)³ω²u has the wrong power of ω.", "36v²(λ − 1)³ω³u"),
    ("Eq. 37", "The denominator is wrong.", "9λu²(z − 2v)²(z + v)"),
    (
        "Eq. 39",
        "A sign is reversed, so that it disagrees with eq. 40.",
        "27u²z = ω(1 − λ)(3u − z)(4v² + z(z − 9u + 2v))",
    ),
    (
        "Eqs 42 and 43",
        "Eq. 42 is twice eq. 41, and the threshold is called free of ω and λ.",
        "Only the bound of eq. 43 is free of them.",
    ),
    ("Eqs 44 to 47", "The rescaling by l is missing.", "Rescale as in eq. 18."),
]
