"""What every method trains with: settings, data, splits, the loop and calibration."""
