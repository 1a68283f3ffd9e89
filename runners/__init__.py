"""The built-in paths, one module each. A leading underscore marks a helper."""
