"""Carrying out `bench run` and `bench resume`."""
