"""The loops that gather facts, ask the rules and apply their writes."""
