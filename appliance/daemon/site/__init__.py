"""A daemon's part in a site of several doors. A door on its own loads none of this."""
