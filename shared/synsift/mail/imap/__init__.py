"""Mail on an IMAP server. It is only ever read, and only `connection` imports the library."""
