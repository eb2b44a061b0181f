"""The cross of estimator, call, shape, dtype, layout and instruction set that ``matrix`` times."""
