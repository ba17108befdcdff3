"""The server's page for mate search."""

from experiments.server.page import Page
from experiments.server.views.search import views

PAGE = Page(
    title="Mate search",
    summary=(
        "Each female meets males one at a time and takes noisy looks at each, until her rule "
        "accepts him or sends her on (Castellano 2015). Better males are accepted more often, but "
        "every look costs time, and the mean payoff reaches its theory as the last females mate."
    ),
    presets={
        "The simple rule (ABC)": {},
        "Bayes' rule (OBC), Figure 3": {"rule": "obc", "threshold": 9},
        "Accurate looks, Figure 4a": {"process": "diffusion", "noise_sd": 1},
        "Noisy looks, Figure 4c": {"process": "diffusion", "bound": 8},
        "The best possible rule": {"rule": "optimal"},
        "Too few males": {"females": 300, "males": 200, "max_time": 600},
    },
    views=views,
    time_unit="looks",
)
