"""Measure local LLMs and GPUs, and publish numbers that people can trust."""

__version__ = "0.1.0"
