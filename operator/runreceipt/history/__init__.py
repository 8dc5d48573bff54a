"""The history service. Only `api` and `client` can be imported without the `history` extra."""
