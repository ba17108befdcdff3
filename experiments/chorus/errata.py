"""Where Phelps, Rand & Ryan (2006) need correcting or settling: place, problem, remedy."""

CORRECTIONS = [
    (
        "Power of choice tests",
        "The referent is given both as recognised by 90% and as ψ = 1.24, which 89.25% recognise.",
        "ψ = 1.28",
    ),
    (
        "Power of choice tests",
        "It does not say what becomes of females who choose neither a stimulus nor the referent.",
        "They are replaced, so that 20 respond. The power command can also drop or pool them.",
    ),
    (
        "Text on Figure 2",
        "One passage swaps panels b and c.",
        "As in the caption: b leaves out non-responses, and c keeps them.",
    ),
    ("Eq. 3", "r_i stands for two different densities.", "One density for each stimulus."),
    (
        "Eq. 4",
        "Two equations have this number, and the first has a misplaced bracket.",
        "Pr(a) / [Pr(a) + Pr(b)]",
    ),
    (
        "Estimating preference strength",
        "A result such as 14:0 has no finite maximum-likelihood estimate, and no rule is given.",
        "The Jeffreys penalty. Figure 6 also shows estimates confined to a range.",
    ),
    ("Figure 5", "The caption has two panels f.", "The first, 14:0, is e."),
    (
        "Figure 5",
        "8:12 means responded:did not in a one-choice test, but 14:1 leaves out non-responders.",
        "Non-responders are 20 less the responders where n = 20 is given, and otherwise unknown.",
    ),
    (
        "Study 2",
        "The null stimulus is white noise in the Methods and silence in the Results.",
        "Left out of the fits: the model has no term for its 2 responses in 20.",
    ),
    (
        "Study 3, Methods",
        "They imply 8 + 2 tests in the chuck set, and Figure 6 says 6 + 2. A total of 29 = 21 + 8 "
        "counts three pairs twice.",
        "Simulated studies have 21 + 8 tests, with fresh females for the three repeated pairs.",
    ),
    (
        "Study 3, Methods",
        "Mixing amplitudes in shares of 0.15, 0.30 and 0.45 does not give noise those shares of "
        "the energy.",
        "The shares of energy are 3%, 16% and 40%. The paper's names are kept.",
    ),
    ("Study 3", "ψ_a,b is written once for the difference.", "Δψ_a,b"),
]
