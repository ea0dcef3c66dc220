"""Work out what each column holds and whether it identifies a record, and put values in normal form."""
