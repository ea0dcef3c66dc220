"""Read and write files, data frames and databases."""
