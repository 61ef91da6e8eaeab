"""Finds, runs and compares a repository's tests."""
