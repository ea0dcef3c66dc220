"""The label store, the learners and the query strategies."""
