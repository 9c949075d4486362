"""MuJoCo parts that suites share: assets, rendering, props, control and motion skills."""

from lib.sim import gl

gl.configure()
