"""A run in partitions, for tables larger than memory. A folder or Spark moves the data between its stages."""
