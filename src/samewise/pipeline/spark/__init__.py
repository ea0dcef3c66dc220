"""Carry the stages of a partitioned run out on Spark, through the DataFrame API that Spark Connect has."""
