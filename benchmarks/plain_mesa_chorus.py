"""Choice trials in plain Mesa: the baseline for the chorus's speed.

It is written as a careful Mesa user would write it: callers and females are agents, draws come from
the standard library's fast generator, nothing is shuffled, and only the totals are collected.
"""

import mesa


class Caller(mesa.Agent):
    """A loudspeaker."""

    def __init__(self, model, preference):
        super().__init__(model)
        self.preference, self.chosen = preference, 0


class Frog(mesa.Agent):
    """A female who takes the strongest response above her threshold, or nobody."""

    def __init__(self, model):
        super().__init__(model)
        self.mate = None

    def step(self):
        model, gauss = self.model, self.random.gauss
        best, mate = model.threshold, None
        for caller in model.callers:
            response = gauss(caller.preference, model.noise_sd)
            if response > best:
                best, mate = response, caller
        self.mate = mate
        if mate is not None:
            mate.chosen += 1


class PlainChorus(mesa.Model):
    """Each step gives every female one trial."""

    def __init__(self, preferences, females=20_000, threshold=0.0, noise_sd=1.0, rng=None):
        super().__init__(rng=rng)
        self.threshold, self.noise_sd = threshold, noise_sd
        self.callers = [Caller(self, preference) for preference in preferences]
        self.frogs = Frog.create_agents(self, females)
        self.datacollector = mesa.DataCollector(
            {"chosen": lambda model: [caller.chosen for caller in model.callers]}
        )

    def step(self):
        self.frogs.do("step")
        self.datacollector.collect(self)


def run_once(seed, preferences, females=20_000):
    """Test fresh females once each, and give how many chose each caller."""
    model = PlainChorus(preferences, females, rng=seed)
    model.step()
    return model.datacollector.model_vars["chosen"][-1]
