"""Calls to a home that another process serves, over that process's standard input and output."""
