"""The daemon: it connects the sockets, the worker, the store and the lock."""
