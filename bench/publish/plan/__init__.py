"""Step 1: decide which pages there are, and which runs stand in each row. No figure is read.

Start at `all_pages.plan_pages`. It takes a `run_index.RunIndex`, and gives a `page.PagePlan` for
each table of runs, each of `gpu_pairs`, each of `sweeps`, and each note that names runs
(`from_note`).
"""
