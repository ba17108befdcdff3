"""Agent-based models of mate choice, each beside its exact theory.

Everything that users call is re-exported here, and imported only when it is first used.
"""

import ast
import importlib
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abm.chorus.agents import Caller as Caller
    from abm.chorus.agents import Frog as Frog
    from abm.chorus.agents import choice_rule as choice_rule
    from abm.chorus.agents import choose as choose
    from abm.chorus.agents import distance as distance
    from abm.chorus.agents import is_calling as is_calling
    from abm.chorus.agents import listen as listen
    from abm.chorus.model import Chorus as Chorus
    from abm.chorus.parameters import ChorusWorld as ChorusWorld
    from abm.compiler.sources import rule as rule
    from abm.courtship.agents import MaleFly as MaleFly
    from abm.courtship.agents import learning_rule as learning_rule
    from abm.courtship.beliefs import Learner as Learner
    from abm.courtship.beliefs import LearnerWorld as LearnerWorld
    from abm.courtship.beliefs import update_beliefs as update_beliefs
    from abm.courtship.cycle import FemaleFly as FemaleFly
    from abm.courtship.model import Courtship as Courtship
    from abm.courtship.parameters import CourtshipWorld as CourtshipWorld
    from abm.engine.animal import Animal as Animal
    from abm.engine.animal import scratch as scratch
    from abm.engine.design import Design as Design
    from abm.engine.design import Generations as Generations
    from abm.engine.design import Partners as Partners
    from abm.engine.model import Model as Model
    from abm.engine.outcomes import SHARE as SHARE
    from abm.engine.outcomes import Mean as Mean
    from abm.engine.outcomes import Shares as Shares
    from abm.engine.outcomes import Statistic as Statistic
    from abm.engine.parameters import Count as Count
    from abm.engine.parameters import Parameters as Parameters
    from abm.engine.parameters import derived as derived
    from abm.engine.parameters import parameter as parameter
    from abm.engine.parameters import shared as shared
    from abm.engine.rulebook import Rulebook as Rulebook
    from abm.engine.space import SpatialAnimal as SpatialAnimal
    from abm.engine.stream import Stream as Stream
    from abm.engine.turns import wake as wake
    from abm.errors import InputError as InputError
    from abm.search.agents import Female as Female
    from abm.search.agents import accept as accept
    from abm.search.agents import look as look
    from abm.search.agents import reject as reject
    from abm.search.agents import search_rule as search_rule
    from abm.search.model import MateSearch as MateSearch
    from abm.search.parameters import SearchWorld as SearchWorld
    from abm.version import __version__ as __version__
    from analysis import style as style
    from analysis.courtship import api as courtship  # noqa: F401
    from analysis.results.catalogue import describe as describe
    from analysis.results.catalogue import register_model as register_model
    from analysis.results.prediction import optimize as optimize
    from analysis.results.prediction import theory as theory
    from analysis.results.result import Result as Result
    from analysis.results.simulation import compare as compare
    from analysis.results.simulation import result_of as result_of
    from analysis.results.simulation import simulate as simulate
    from analysis.results.theory import NoTheoryError as NoTheoryError
    from analysis.results.theory import Optimum as Optimum
    from analysis.results.theory import Theory as Theory
    from analysis.search import api as search  # noqa: F401
    from experiments.chorus import api as chorus  # noqa: F401
    from experiments.fitting.agents import simulate_fit as simulate_fit
    from experiments.fitting.fit import fit as fit
    from experiments.fitting.power import power as power
    from experiments.fitting.power import power_analysis as power_analysis
    from experiments.fitting.power import sample_size as sample_size
    from experiments.fitting.result import save_fit as save_fit
    from experiments.output import save as save
    from experiments.plugins import load_plugin as load_plugin
    from experiments.report.study import Panel as Panel
    from experiments.report.study import Study as Study
    from experiments.report.verdicts import Claim as Claim
    from experiments.report.verdicts import Finding as Finding
    from experiments.report.verdicts import by_readings as by_readings
    from experiments.reproduce import reproduce as reproduce
    from experiments.server import api as server  # noqa: F401
    from experiments.server.serve import serve as serve
    from experiments.strategies.evolution.run import evolve as evolve
    from experiments.strategies.tournament.run import tournament as tournament
    from experiments.sweep.estimate import estimate_sweep as estimate_sweep
    from experiments.sweep.results import open_sweep as open_sweep
    from experiments.sweep.run import sweep as sweep

# The imports above are the one list of public names: type checkers read them, and so does this.
_PUBLIC = {
    alias.asname: (str(node.module), alias.name)
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom)
    for alias in node.names
    if alias.asname
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'matechoice' has no attribute {name!r}")
    module, member = _PUBLIC[name]
    return getattr(__import__(module, fromlist=[member]), member)


def __dir__() -> list[str]:
    return sorted(_PUBLIC)


globals()["__all__"] = sorted(_PUBLIC.keys() - {"__version__", "server"})  # it needs an extra

for _package in ("abm", "analysis", "experiments"):
    _found = importlib.util.find_spec(_package)
    _file = Path(_found.origin).resolve() if _found and _found.origin else None
    if _file and _file.parent.parent != Path(__file__).resolve().parent:
        _own = _file.parent if _file.name == "__init__.py" else _file
        raise ImportError(f"{_own} hides matechoice's own {_package!r} package; please rename it")
