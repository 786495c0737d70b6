"""Finding what would give the owner's network away. Nothing found is ever resolved.

Start with `scrub`. It runs each rule over a `view.View` of the text, and a rule yields `hits.Hit`s.
The rules are the `find_` functions of `addresses`, `hosts`, `mentions`, `devices`, `credentials`
and `logs`, and of `known` for the names that `names` learns. `scan` searches a built site.
"""
