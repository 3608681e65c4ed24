"""Classifiers, and everything that touches TensorFlow."""
