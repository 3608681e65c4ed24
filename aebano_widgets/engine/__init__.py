"""Explaining one clip: features, perturbations, scores and the cache."""
