"""The operator's process: its flags, the wiring of one replica, and its probes."""
