"""Shows that the aarch64 bundle works, under emulation."""
