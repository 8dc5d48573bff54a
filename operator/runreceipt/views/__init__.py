"""What the plugin and a web page both show. A view does no I/O."""
