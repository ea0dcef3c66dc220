"""Run the stages in order: on a whole table, on added rows, on one record, or in partitions."""
