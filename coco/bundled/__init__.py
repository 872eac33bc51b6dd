"""The models that ship with the package, with their recipes and cards."""
