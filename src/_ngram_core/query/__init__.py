"""Scoring, prediction and sampling over the stores."""
