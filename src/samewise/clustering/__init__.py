"""Thresholds, constraints and the decision rule; clusters, their lasting ids, and fusion."""
