"""What the webhook does to a new Job."""
