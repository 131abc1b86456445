"""The process that holds the gallery and runs the geometry."""
