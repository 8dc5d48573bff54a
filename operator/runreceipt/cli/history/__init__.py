"""The plugin's side of the history service. It needs nothing from the `history` extra."""
