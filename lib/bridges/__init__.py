"""Other people's formats: openpi's policy servers, vla-eval's benchmarks and LeRobot's datasets."""
