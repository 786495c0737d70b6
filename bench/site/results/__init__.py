"""Editions, indexed for pages. Nothing here depends on the language."""
