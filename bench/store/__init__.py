"""Journals and review files, which are the record, and the database that is loaded from them."""
