"""The page and the PDF that a run leaves."""
