"""Named-entity taggers for the paper's methods. The networks need the `ner` extra."""

EPOCHS = 20  # enough for a few thousand sentences; larger sets need fewer
