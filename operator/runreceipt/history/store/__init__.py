"""The database: SQLite or PostgreSQL, through SQLAlchemy Core. Every function here blocks."""
