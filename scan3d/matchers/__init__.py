"""The matcher protocol, the registry, and one matcher a module. Start with `protocol.py`."""
