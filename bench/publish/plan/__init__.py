"""Step 1: decide which pages there are, and which runs stand in each row. No figure is read.

Start at `all_pages.plan_pages`. It takes a `run_index.RunIndex` and gives a `page.Plan` for each
page: one for each table of runs, one for each of `gpu_pairs`, and one `from_note` that names runs.
"""
