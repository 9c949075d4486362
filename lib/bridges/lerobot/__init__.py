"""A run as a LeRobot v3 dataset."""
