"""Sites and their tasks: what stands in the way of threading them, and what it would gain."""
