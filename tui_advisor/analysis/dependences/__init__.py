"""Whether a loop's iterations are independent."""
