"""What the Redis clients cost."""
