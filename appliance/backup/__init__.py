"""Backups, restores, and the encrypted files that they and exports use."""
