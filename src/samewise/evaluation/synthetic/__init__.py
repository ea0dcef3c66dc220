"""Generate messy tables of people whose truth is known."""
