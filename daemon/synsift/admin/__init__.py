"""What an administrator can ask of a home."""
