"""The owner's words for a page, which are kept in `results/notes/`.

Start at `files.read_notes`. A note has `front_matter`, and a text that `quotes` figures and places
`blocks`. `recovery` deals with a published page whose note has gone.
"""
