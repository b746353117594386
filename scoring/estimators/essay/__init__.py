"""The essay estimator: Gaussian process regression on features, with explanations."""
