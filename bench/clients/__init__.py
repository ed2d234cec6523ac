"""The client adapters beside their stock clients, on real servers on loopback."""
