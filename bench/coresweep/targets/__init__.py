"""The places where a point can run: the simulator, a cluster, and real systems."""
