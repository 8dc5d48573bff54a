"""A CronJob's settings, from its annotations and the policies that govern it."""
