"""`bench import`: results that were measured elsewhere, or earlier.

Start with `importing`, which fills a `plan` and then carries it out. `merge` plans for what bench
itself wrote. Any other file goes through `reading`, which hands it to `llama_bench`,
`llama_benchy` or `table`. They all give `results`, which `runs` turns into runs, and `adding`
decides which of those are new.
"""
