"""Short formulas that say what each entity is, or which of its values stand out."""
