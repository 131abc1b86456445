"""Control of the lock, and the unlocks that need no identification."""
