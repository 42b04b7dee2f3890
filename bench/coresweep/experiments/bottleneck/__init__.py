"""`coresweep bottleneck`: what limits a point, shown by relaxing each suspect in turn."""
