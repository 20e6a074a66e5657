"""NumPy on features: their decomposition, measures and projections."""
