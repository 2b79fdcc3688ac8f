"""The config file: its schema, loading and overrides."""
