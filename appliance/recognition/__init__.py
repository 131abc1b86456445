"""From a scan to a verdict: finds the face, describes it, and compares it with the gallery."""
