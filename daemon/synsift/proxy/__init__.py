"""The SMTP and LMTP proxy: in lock-step with the next hop, and with no queue."""
