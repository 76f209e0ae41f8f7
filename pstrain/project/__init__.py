"""Projects of the pstrain command: their settings and folders, and the work done in them."""
