"""From a message to its verdict: the judge and its rules, for one message, a batch or a pipe."""
