"""Write files safely, know which ones are ours, and remember what was read."""
