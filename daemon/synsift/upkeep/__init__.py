"""Looking after a whole home: backups, erasing a person, and how the filter does on live mail."""
