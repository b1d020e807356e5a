"""From machine code back to the user's source: functions, loops, their trip counts, and variables."""
