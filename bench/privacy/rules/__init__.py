"""The scrubber's rules, a module for each kind of private value.

A rule is a `find_` function. It takes a `DecodedText`, and yields a `Hit` for each value that it
finds. To add one, list it in `scrub`, and add examples to tests/privacy/more_leaks.jsonl.

A rule must be sure, since it changes the text. What is only likely belongs in `doubts`.
"""
