"""Runs that goviz does not train: what a user's own loop and saved embeddings share."""

MOST_CLASSES = 4096
MOST_DIMENSIONS = 8192
