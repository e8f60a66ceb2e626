"""What is run: the stages, their parameters and the commands."""
