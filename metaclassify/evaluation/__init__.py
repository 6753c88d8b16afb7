"""How good a model is: metrics on held-out photos, baselines, reports and experiment grids."""
