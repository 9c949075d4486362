"""Export a run as a LeRobot dataset: of version 3, or of version 2.1 for openpi."""
