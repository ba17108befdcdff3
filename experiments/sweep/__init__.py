"""Parameter sweeps that can be killed and resumed, on one machine or a cluster."""
