"""A study: several experiments, each with its declared figure and findings."""
