"""Rigs: a machine's hardware, the servers on it, its cards' sensors and its wall meter.

Start at `rig.py`. A `Rig` learns everything by asking the script in `probe/` through `channel.py`,
here or over ssh. `meters.py` reads wall meters, and `sampler.py` polls either during a run.
`placement.py` works out which cards hold a model, and `disturbances.py` whether other work held the
engine up.
"""

from bench.rigs.rig import Launched, Process, Rig, open_rig

__all__ = ["Launched", "Process", "Rig", "open_rig"]
