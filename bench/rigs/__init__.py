"""Rigs: a machine's hardware, the servers on it, its cards' sensors and its wall meter."""

from bench.rigs.rig import Rig, open_rig

__all__ = ["Rig", "open_rig"]
