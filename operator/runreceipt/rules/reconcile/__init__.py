"""The next writes for one CronJob. `plan` is the way in."""
