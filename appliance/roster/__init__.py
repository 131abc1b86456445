"""A spreadsheet of people: its file, its rows and their scans, and enrolling or syncing those people."""
