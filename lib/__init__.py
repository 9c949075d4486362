"""An open laboratory for testing a reasoning model as a robot's policy."""
