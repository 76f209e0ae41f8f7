"""Tell the user about progress, faults and results."""
