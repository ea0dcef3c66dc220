"""Carry a partitioned run on Spark."""
