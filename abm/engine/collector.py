"""The DataCollector that every model starts with."""

from functools import partial
from typing import TYPE_CHECKING, Any

import mesa
import pandas as pd

from abm.engine.animal import columns

if TYPE_CHECKING:
    from abm.engine.model import Model


class Collector(mesa.DataCollector):  # type: ignore[misc]
    """Records the outcomes at every step, and the agents at the end or every `record_every` steps.

    Recording every agent at every step would take ten times as long as the model itself.
    """

    def __init__(self, model: "Model[Any]", record_every: int | None) -> None:
        self._model, self._record_every = model, record_every
        fields = list(columns(model.setup.kind))
        reporters: dict[str, Any] = {}
        if model.partners:
            reporters["kind"] = _kind
            fields += columns(model.setup.design.partners.kind)
        reporters |= {name: partial(_field, name) for name in fields if name != "actions"}
        super().__init__({name: partial(_outcome, name) for name in model.setup.labels}, reporters)

    def collect(self, model: "Model[Any]") -> None:
        reporters = self.agent_reporters
        if model.running and (not self._record_every or model.ticks % self._record_every):
            self.agent_reporters: dict[str, Any] = {}
        try:
            super().collect(model)
        finally:
            self.agent_reporters = reporters

    def get_agent_vars_dataframe(self) -> pd.DataFrame:
        """The agents as recorded or, if none has been yet, as they are now."""
        recorded = super().get_agent_vars_dataframe()
        if len(recorded):
            return recorded
        now = mesa.DataCollector(agent_reporters=self.agent_reporters)
        now.collect(self._model)
        return now.get_agent_vars_dataframe()


def _outcome(name: str, model: "Model[Any]") -> float:
    return model.outcomes[name].value


def _field(name: str, agent: Any) -> Any:
    return getattr(agent, name, None)


def _kind(agent: Any) -> str:
    return type(agent).__name__
