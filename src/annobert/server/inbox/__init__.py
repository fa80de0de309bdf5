"""The inbox: posts kept for moderators, their queues, and their decisions, in one SQLite file."""
