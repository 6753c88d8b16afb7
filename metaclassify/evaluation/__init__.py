"""How good a model is: metrics on held-out photos, baselines and the report."""
