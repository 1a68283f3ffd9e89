"""What is written down: observations, verdicts and the run folder."""
