"""Files of text that is timed to a recording: TextGrids, ELAN files and subtitles."""
