"""What people do with a finished model: adapt it, align speech, and score pronunciation."""
