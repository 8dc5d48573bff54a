"""What the plugin and the web page both show of history. No I/O, and nothing from the `history` extra."""
