"""The installer. It is copied into the bundle and each release, and needs only the standard library."""
