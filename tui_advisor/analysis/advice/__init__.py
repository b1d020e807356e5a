"""What to change in each hot loop, on what evidence, and the most it could save."""
