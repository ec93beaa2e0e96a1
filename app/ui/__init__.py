"""The window, and the widgets that every tab shares."""
