"""Run the stages one partition at a time, on this machine's disk or on a cluster."""
