"""The built-in case files, one folder for each family. A leading underscore marks a helper."""
