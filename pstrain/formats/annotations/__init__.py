"""Text with times: TextGrids, ELAN files and subtitles."""
