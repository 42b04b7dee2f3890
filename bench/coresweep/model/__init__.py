"""What an experiment is and what it measures, from the files that users write."""
