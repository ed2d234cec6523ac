"""Stand-ins for other hashing libraries, with their interfaces and their placement."""
