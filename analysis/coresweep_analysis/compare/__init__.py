"""`coresweep compare`: two result folders, and whether the second is worse."""
