"""Answering with a trained jury."""
