"""Measure a result against a known truth or by an audit, and generate data whose truth is known."""
