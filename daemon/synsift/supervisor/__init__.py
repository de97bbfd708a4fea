"""The daemon's processes: their sockets, their start, their replacement and their end."""
