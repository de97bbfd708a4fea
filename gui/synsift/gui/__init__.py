"""The desktop program. It shows and asks; `synsift.operations` does the work, in helper processes."""
