"""Fit the weights of `samewise mentions` on model-written comments: `python -m training.mentions.train`."""
