"""Journals and review files, which are the record, and the database that is loaded from them.

Start with `journal` and `reviews`, which write through `lines`, in the order that `order` defines.
`database.open_database` is the way to read: `connection` opens the file, and `loader` fills the
tables of `schema`. All of bench's SQL is in this package. `backup` copies the private files.
"""
