"""Mixtures and class models, which combine the scores of other models."""
