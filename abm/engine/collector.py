"""The DataCollector that every model starts with."""

import copy
from functools import partial
from typing import Any

import mesa
import pandas as pd

from abm.engine.animal import columns, field_names
from abm.errors import InputError


class Collector(mesa.DataCollector):  # type: ignore[misc]
    """Records the outcomes at every step, and the agents at the end or every `record_every` steps.

    Recording every agent at every step would take ten times as long as the model itself. A column
    named like a parameter becomes simulated_NAME, or `batch_run` would write one over the other.
    """

    def __init__(self, model: Any, record_every: int | None) -> None:
        if record_every is not None and not (isinstance(record_every, int) and record_every > 0):
            raise InputError(f"record_every must be a whole number, at least 1, got {record_every}")
        self._model, self._record_every, self._has_agents = model, record_every, False
        kinds = [group.kind for group in model.setup.design.groups if group.count]
        fields = [name for kind in kinds for name in field_names(kind)]
        reporters: dict[str, Any] = {"kind": _kind} if len(kinds) > 1 else {}
        arrays = {n for kind in kinds for n, column in columns(kind).items() if column.initial.ndim}
        for name in fields:
            read = _copy_of_field if name in arrays or "." in name else _field
            reporters[self.column(name)] = partial(read, name)
        del reporters[self.column("actions")]
        outcomes = {self.column(name): partial(_outcome, name) for name in model.setup.labels}
        super().__init__(outcomes, reporters)

    def column(self, name: str) -> str:
        """Where an outcome, or a field of the agents, is recorded."""
        return f"simulated_{name}" if name in self._model.setup.names else name

    def collect(self, model: Any) -> None:
        reporters = self.agent_reporters
        if model.running and (not self._record_every or model.ticks % self._record_every):
            self.agent_reporters: dict[str, Any] = {}
        self._has_agents |= bool(self.agent_reporters)
        try:
            super().collect(model)
        finally:
            self.agent_reporters = reporters

    def get_agent_vars_dataframe(self) -> pd.DataFrame:
        """The agents as recorded or, if none has been yet, as they are now."""
        if self._has_agents:
            return super().get_agent_vars_dataframe()
        now = mesa.DataCollector(agent_reporters=self.agent_reporters)
        now.collect(self._model)
        return now.get_agent_vars_dataframe()


def _outcome(name: str, model: Any) -> float:
    return float(model.outcomes[name].value)


def _field(name: str, agent: Any) -> Any:
    return getattr(agent, name, None)


def _copy_of_field(name: str, agent: Any) -> Any:
    """An array, which would otherwise go on changing in the record, or a gene."""
    field, _, gene = name.partition(".")
    value = getattr(agent, field, None)
    return getattr(value, gene, None) if gene else copy.copy(value)


def _kind(agent: Any) -> str:
    return type(agent).__name__
