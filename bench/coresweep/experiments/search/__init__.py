"""`coresweep search`: the best placement within a budget of points."""
