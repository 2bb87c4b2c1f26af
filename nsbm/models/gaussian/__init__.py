"""The noisy stochastic block model with Gaussian statistics."""
