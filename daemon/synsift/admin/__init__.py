"""What an administrator can ask of a home: the one interface of the commands and the desktop program.

`interface` says what a call is. `site` makes calls in this process, and `transport` in another. Every other
module holds calls, and offers the types of the values that they take and give.
"""
