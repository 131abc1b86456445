"""What happens while someone stands at the door: one pure state machine, and the screen that shows it."""
