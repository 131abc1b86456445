"""From a `Scan` to a `Face`: found, set in its own frame, resampled, and judged for quality."""
