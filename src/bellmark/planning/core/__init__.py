"""The arrays, backups and error bounds that every method shares."""
