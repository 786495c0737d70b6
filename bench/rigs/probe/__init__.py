"""The probe: what a rig says about itself, as JSON lines in answer to JSON lines.

These files are sent to a rig's own python3 as one script, so they keep to the standard library of
Python 3.7 and to each other. The probe leaves nothing on the rig's disk, and ends with its input.
Start at `jobs.py`.
"""
