"""Exact counts of what an image executes for a packet on the real kernel, in QEMU."""
