"""The pool and the keys that most tests use."""

POOL = [f"127.4.0.{number}:11211" for number in range(1, 6)]
KEYS = [f"user:{number}:profile" for number in range(5000)]
