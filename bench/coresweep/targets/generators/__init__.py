"""Load for a system that runs in real time, and what came back."""
