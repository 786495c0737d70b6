"""Editions as HTML and charts. Nothing here knows MkDocs, or reads a run.

Start at `pages`, which lists a site's pages and renders their `templates/`. A `sheet` indexes one
edition, and the `catalogue` all of them. For one page, `wording` makes the sentences, `tables` and
`setup` the tables and facts, and `report` hands them to the template; `overview` makes the tables
that reach across pages. A chart is planned in `plots`, drawn once in `drawing`, kept by `charts`,
and given its words in `figure`.
"""
