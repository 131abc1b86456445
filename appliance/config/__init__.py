"""A site's settings: what they are, and how their file is read and written."""
