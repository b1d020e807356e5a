"""The Python side of the tracer: what it is told before the run, and what is made of its records after."""
