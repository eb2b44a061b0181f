"""Benchmarks of mixscout, and the plain NumPy versions that the tests use as oracles."""
