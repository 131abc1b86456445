"""A person at the door: from frames, a badge and a PIN to a grant or a denial."""
