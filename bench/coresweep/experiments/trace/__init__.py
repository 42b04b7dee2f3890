"""One simulated point as a Perfetto trace."""
