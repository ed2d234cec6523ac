"""The `anyring` command: how soon it starts, and how fast it streams and migrates keys."""
