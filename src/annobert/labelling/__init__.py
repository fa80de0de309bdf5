"""Votes from rules in words: finding the likely texts, and asking a language model."""
