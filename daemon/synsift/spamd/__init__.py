"""SpamAssassin's spamd protocol, for spamc, Exim and the like."""
