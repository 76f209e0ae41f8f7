"""Write files safely, record which files pstrain wrote, and cache what has been read."""
