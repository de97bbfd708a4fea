"""The prior: what can be found about who sent a message, and how much it says before any mail is taught.

A weight is roughly the logarithm of how much commoner the fact is in phishing than in wanted mail. Credit
is given only for a domain of the sender's own. `scoring/prior.py` bounds the sum.
"""

from typing import NamedTuple


class Fact(NamedTuple):
    weight: float
    sentence: str
    """It may use the sender's {name}, {address} and {domain}, and the {other} thing that was found."""


# fmt: off
FACTS = {
    "name-in-domain":      Fact(-1.5, "The name {name} agrees with the domain {domain}."),
    "name-in-mailbox":     Fact(-0.5, "The name {name} agrees with the address {address}."),
    "text-names-domain":   Fact(-1.0, "The text names the sender, {domain}."),
    "links-own":           Fact(-1.5, "Links lead to the sender's own domain, {domain}."),
    "reply-own":           Fact(-0.5, "Replies go to the sender's own domain."),
    "unsubscribe-own":     Fact(-0.5, "Unsubscribing goes through the sender's own domain."),
    "proved":              Fact(-1.0, "Your server verified that it comes from {domain}."),
    "proved-government":   Fact(-1.5, "Only a public authority can have a domain like {domain}."),
    "name-none":           Fact(+0.0, "The sender gives no name."),
    "name-unrelated":      Fact(+0.5, "The name says {name}, but the address is {address}."),
    "name-claims-domain":  Fact(+1.5, "The name shows {other}, but the address is {address}."),
    "name-in-picture":     Fact(+0.5, "It has the name and pictures of {other}, but no link leads there."),
    "name-unbacked":       Fact(+1.0, "Neither a link nor a proof backs the claim to be from {domain}."),
    "look-alike":          Fact(+2.5, "The domain {domain} looks like {other}, but is not the same."),
    "from-garbled":        Fact(+2.0, "The From header is garbled, so mail programs show different senders."),
    "from-nowhere":        Fact(+2.0, "The sender's address is at no domain that can exist."),
    "domain-random":       Fact(+1.0, "The domain {domain} looks like random characters."),
    "mailbox-numbered":    Fact(+0.5, "The address {address} has a serial number."),
    "subject-has-address": Fact(+1.5, "The subject holds the reader's address, {other}."),
    "links-elsewhere":     Fact(+0.5, "All links lead away from the sender's domain, the first to {other}."),
    "link-misleading":     Fact(+0.5, "A link shows {other}."),
    "link-poses-as-own":   Fact(+1.0, "A link shows the sender's {other}."),
    "link-numeric":        Fact(+2.0, "A link leads to a bare number, {other}."),
    "reply-elsewhere":     Fact(+0.5, "Replies go to another domain, {other}."),
    "reply-free":          Fact(+1.5, "Replies go to a free mailbox, {other}."),
    "unproved":            Fact(+1.0, "Your server could not verify where it comes from."),
    "proof-failed":        Fact(+1.0, "It failed your server's {other} check."),
    "disowned":            Fact(+1.5, "It failed DMARC: {domain} does not vouch for it."),
}
# fmt: on
