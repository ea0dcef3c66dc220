"""Bound a result's precision and recall from answers about randomly drawn pairs."""
