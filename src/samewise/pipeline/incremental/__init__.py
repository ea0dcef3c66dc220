"""Change a saved run without fitting the model again: for new rows, answers and thresholds."""
