"""The one judgement of a CronJob: what is wrong with it, how badly, and what to run next."""
