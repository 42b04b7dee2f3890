"""Simulated points on Dask workers that share no file system with the user."""
