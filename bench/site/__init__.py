"""Editions to pages, charts and downloads. Nothing here knows MkDocs or reads a run."""
