"""The entry points, by the chapters of the specification. Importing a module registers its own."""
