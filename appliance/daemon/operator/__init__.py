"""The operator's requests, and every change to people."""
