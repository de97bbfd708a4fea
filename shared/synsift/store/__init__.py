"""What a home keeps on disk: labelled messages, history, model versions and corrections."""
