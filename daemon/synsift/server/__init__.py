"""What a worker's protocols share: admission, spooling, scanning, the log and the counters."""
