"""Reading what earlier releases stored. This is the only place that knows their formats.

Files are converted as they are read, and are never rewritten. There is a module for each kind of
stored thing: `journals`, `freezes`, `editions`, the index of what is `published`, and the owner's
`own_files`. `descriptions` supplies the labels and codes that format 1 did not store.
"""
