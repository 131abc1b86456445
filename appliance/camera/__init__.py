"""Depth cameras as the door's scanner: their frames become a few fused scans of each person."""
