"""What is done with points: sweeps, searches, studies, calibrations and imports."""
