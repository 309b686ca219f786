"""The demo, the guides' programs, their sample input, and the command that draws the pictures."""
