"""The ways of finding candidates that a user can ask for by name. Listing them loads no compiler."""

DEFAULT_BLOCKING = "default"
# Each is a function of a corpus, a scope and a budget, and gives packed, sorted pairs.
PUBLISHED_BLOCKINGS = {"patient-keys": "samewise.blocking.patient_keys:by_patient_keys"}
BLOCKINGS = (DEFAULT_BLOCKING, *PUBLISHED_BLOCKINGS)
