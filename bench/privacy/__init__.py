"""Finding what would give the owner's network away. Nothing found is ever resolved or contacted.

- `scrub` replaces private values in a text, with the help of `rules`. Start there.
- `names` learns the owner's names, from bench.toml, the runs and `machine_files`.
- `doubts` finds what only has the shape of something private, so that the owner can be asked.
- `scan` searches a built site, whose files `contents` reads.

They all search a `decoded` text, and ask `words` what is everybody's.
"""
