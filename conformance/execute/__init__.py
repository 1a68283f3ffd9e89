"""Runs cells in worker processes and stores what they did."""
