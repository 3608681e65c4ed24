"""Classifiers, their steps and outputs, and the frameworks that run them."""
