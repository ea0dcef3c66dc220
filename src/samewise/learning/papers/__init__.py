"""Three papers' methods as learners and query strategies. See docs/papers.md."""
