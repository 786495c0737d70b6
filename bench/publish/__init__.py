"""From stored runs to public editions, in the order in which to read it:

1. `plan/` decides which pages there are, from the runs and the owner's `notes`.
2. `compose/` fills a page's plan with figures and findings.
3. `drafts` scrubs that (`scrubbing`), adds the notes (`quotes`), and finds what would change in
   public (`corrections`). `states` caches the outcome for `bench pages`.
4. `approval` shows the drafts (`approval_report`), checks the owner's own files (`own_files`,
   `own_scan`), and writes editions to the `shelf`.

A build imports only `shelf`, `own_files`, `built` and `waiting`, which need no database.
"""
