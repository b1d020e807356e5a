"""Makes instrumented copies of a module's functions, for the agent to load."""
