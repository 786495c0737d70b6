"""llama-bench's output.

`formats` reads its JSON and CSV, and `pasted` its Markdown, with help from `commands`. `rows`
checks each test, and `setups` says what it ran on.
"""
