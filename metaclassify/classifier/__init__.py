"""A model with all that it needs to label photos: its inputs, its thresholds, and its file."""
