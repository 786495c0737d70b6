"""Step 2: turn a page's plan and its runs' results into an `Edition`.

Start at `pages.PageComposer`, which makes a whole page. `composer.ResultsComposer` makes one test
or comparison on it, and each other module supplies one part of that.
"""
