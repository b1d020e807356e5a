"""Runs the program under an agent and stores what the agent saw."""
