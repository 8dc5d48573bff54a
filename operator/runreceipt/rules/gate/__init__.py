"""The gate: which Jobs the webhook holds, and the chain of checks that a held Job must pass before it starts."""
