"""A result as text, JSON or a web page."""
