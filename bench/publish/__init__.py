"""From stored runs to a public site. Read it in this order.

1. `plan/` decides which pages there are, from the runs and the owner's `notes/`.
2. `compose/` fills a page's plan with figures, findings and words, which `scrubbing` cleans.
3. `drafts` adds `confirmations`, and finds the `corrections` that a page would need.
4. `approval/` makes a proposal of drafts and `own_files`, which `report/` shows to the owner, and
   saves it as `published` editions.
5. `build` turns those editions into a scanned site. It needs no database, and refuses if a
   correction was `undone`.
"""
