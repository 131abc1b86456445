"""The ZeroMQ messages, and the Python clients. `docs/integrate/protocol.md` describes the wire."""
