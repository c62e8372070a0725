"""Pictures of radar and bodies that need no display."""
