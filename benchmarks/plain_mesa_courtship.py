"""The linear learner in plain Mesa: the baseline for courtship's speed.

Each step, every living male meets one female from the endless limit population. It is written as a
careful Mesa user would write it: constants worked out once, the standard library's fast generator,
no shuffling, and data collected only at the end.
"""

import math

import mesa

BEST, SLOPE_U, SLOPE_V = 0.1811722298, -0.5192143146, 0.7084873359  # at the paper's costs


class Male(mesa.Agent):
    """A male who learns his threshold from the females that he meets."""

    def __init__(self, model):
        super().__init__(model)
        self.threshold = model.initial_threshold
        self.u, self.v = self.threshold / BEST / 3, self.threshold / BEST / 2
        self.refusing = self.accepting = 1
        self.clock = self.encounters = self.matings = 0

    def step(self):
        model, random = self.model, self.random
        accepts = random.random() < model.prevalence
        x = random.betavariate(2, 2) if accepts else 1 - math.sqrt(random.random())
        courts = x >= self.threshold
        self.encounters += 1
        self.clock += 2 if courts else 1
        if courts and accepts:
            self.matings += 1
            self.clock += 20
            self.accepting += 1
            self.v += (1 - model.memory * (1 - 1 / self.accepting)) * (x - self.v)
        else:
            self.refusing += 1
            self.u += (1 - model.memory * (1 - 1 / self.refusing)) * (x - self.u)
        trust = model.knowledge * self.accepting / (self.refusing + self.accepting)
        pull = trust * (self.v / 1.5 - self.u)
        self.u += pull
        self.v -= 1.5 * pull
        threshold = BEST + SLOPE_U * (self.u - 1 / 3) + SLOPE_V * (self.v - 1 / 2)
        self.threshold = min(max(threshold, 0), 1)
        if self.clock + 2 > model.lifetime:
            model.living.remove(self)


class PlainCourtship(mesa.Model):
    """Independent males, at the defaults of matechoice's courtship model."""

    def __init__(self, males=1000, memory=1.0, knowledge=1.0, initial_threshold=0.1, rng=None):
        super().__init__(rng=rng)
        self.memory, self.knowledge, self.initial_threshold = memory, knowledge, initial_threshold
        self.prevalence, self.lifetime = 0.01, 600
        self.living = mesa.agent.AgentSet([Male(self) for _ in range(males)], self.random)
        reporters = {name: name for name in ("encounters", "matings", "threshold")}
        self.datacollector = mesa.DataCollector(agent_reporters=reporters)

    def step(self):
        self.living.do("step")
        self.running = len(self.living) > 0
        if not self.running:
            self.datacollector.collect(self)


def run_once(seed, **parameters):
    """Run one model to the end, and give a row for each male."""
    model = PlainCourtship(rng=seed, **parameters)
    model.run_model()
    return model.datacollector.get_agent_vars_dataframe()
