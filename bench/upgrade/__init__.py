"""Reading what earlier releases stored. This is the only place that knows their formats.

Files are converted as they are read, and are never rewritten. Each function takes plain JSON data
in an earlier format, and returns it in today's.
"""
