"""What the command line, the daemon and the desktop program do to a home, one module a job."""
