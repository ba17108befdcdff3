"""Parameters, behavioural rules, Mesa agents and models, and the engine that runs them."""
