"""Components for a SolaraViz page of your own. They need the `server` extra."""

from experiments.server.serve import require_extra

require_extra()

from experiments.server.components import Downloads, Outcomes, plot, plots  # noqa: E402
from experiments.server.dashboard import Dashboard  # noqa: E402

__all__ = ["Dashboard", "Downloads", "Outcomes", "plot", "plots"]
