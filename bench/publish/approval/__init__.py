"""Step 4: make drafts public.

`preparing.prepare` makes a `proposal` for the owner to read, and `saving.commit` publishes exactly
that. `page_actions` withdraws, renames and mends a published page, for which no draft is needed.
"""
