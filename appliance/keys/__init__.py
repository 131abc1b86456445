"""The site's keys, the console's logins, and the scanners that are paired."""
