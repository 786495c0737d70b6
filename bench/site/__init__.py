"""Turns editions into HTML, charts and downloads. It reads no run, and names no suite or metric.

Start at `render`, the way in. Each folder has one job, and uses only those above it here:

- `results/` indexes one edition, and all of them together. It knows no language.
- `text/` writes numbers, names and sentences in a language.
- `tables/` and `charts/` decide what each table and chart holds.
- `pages/` puts those together for each kind of page.
- `templates/` holds all the HTML, and `static/` the stylesheet and the scripts.

`addresses` says where pages live, `search` makes the index, and `starter` is `bench init`.
"""
