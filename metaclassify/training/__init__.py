"""From a labelled collection to a classifier: splits, recipes, fitting and calibration."""
