"""What users see as `matechoice.chorus`: theory, estimation, planning and plots."""

from analysis.chorus.choice import choice_probabilities, log_choice_probabilities
from analysis.chorus.experiment import simulate_experiment
from analysis.chorus.plots import plot_choices, plot_latency, plot_matings, plot_pond
from analysis.chorus.rivals import fit_rule
from analysis.chorus.tables import caller_table, latency_table, repeatability
from analysis.chorus.tasks import compare_tasks, task_differences, task_statistics
from analysis.preferences.joint import (
    JointFit,
    bootstrap,
    check_identifiable,
    compare_models,
    joint_fit,
    likelihood_ratio,
)
from analysis.preferences.likelihood import UnidentifiableError
from analysis.preferences.plots import plot_power
from analysis.preferences.power import Plan, SampleSize
from analysis.preferences.probability import (
    log_forced,
    log_one_caller,
    log_traditional,
    log_two_callers,
)
from analysis.preferences.single import (
    one_choice,
    one_choice_interval,
    single_tests,
    two_choice,
    two_choice_interval,
)
from experiments.fitting.power import (
    compare_designs,
    power,
    power_curves,
    sample_size,
    simulate_power,
)

__all__ = [
    "JointFit",
    "Plan",
    "SampleSize",
    "UnidentifiableError",
    "bootstrap",
    "caller_table",
    "check_identifiable",
    "choice_probabilities",
    "compare_designs",
    "compare_models",
    "compare_tasks",
    "fit_rule",
    "joint_fit",
    "latency_table",
    "likelihood_ratio",
    "log_choice_probabilities",
    "log_forced",
    "log_one_caller",
    "log_traditional",
    "log_two_callers",
    "one_choice",
    "one_choice_interval",
    "plot_choices",
    "plot_latency",
    "plot_matings",
    "plot_pond",
    "plot_power",
    "power",
    "power_curves",
    "repeatability",
    "sample_size",
    "simulate_experiment",
    "simulate_power",
    "single_tests",
    "task_differences",
    "task_statistics",
    "two_choice",
    "two_choice_interval",
]
