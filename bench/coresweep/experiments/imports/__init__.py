"""`coresweep import`: runs of ipbench, as a result folder."""
