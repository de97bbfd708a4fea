"""The desktop program. It only shows and asks.

A screen gives a request to `session.call`, or to `session.do` if it can be undone. One background process
answers, and gives long work a process of its own. `synsift.admin.interface` says how to add a call.
"""
