"""Step 2: turn a page's plan and its runs' results into an `Edition`, which is not yet scrubbed.

Start at `composer.Composer.compose`. Each other module supplies one part of the edition.
"""
