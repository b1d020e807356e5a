"""What a program that already uses a GPU did with it."""
