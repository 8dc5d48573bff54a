"""The web page. `headers` and `links` can be imported without the `history` extra."""
