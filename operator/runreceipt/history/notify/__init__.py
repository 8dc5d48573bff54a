"""Notifications: from troubles, through an outbox in the database, to the admin's destinations."""
