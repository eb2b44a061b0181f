"""Every algorithm in plain, vectorised NumPy: the tests' oracles and the benchmarks' baseline.

Nothing here imports mixscout. There are no searches, floors or checks of the input.
"""
