"""The `[milter]` table."""

import re
from typing import Annotated

from msgspec import Meta

from synsift.settings.addresses import parse_address, parse_networks
from synsift.settings.section import Section


class MilterSettings(Section, frozen=True):
    """The milter protocol."""

    listen: Annotated[
        tuple[str, ...],
        Meta(
            description="Where to answer Postfix or Sendmail, such as 127.0.0.1:8895 or unix:/path. "
            "Empty is off."
        ),
    ] = ()
    socket_group: Annotated[
        str,
        Meta(description="The group that may use the milter's Unix sockets. Empty means the owner alone."),
    ] = ""
    border: Annotated[
        str,
        Meta(
            description="The secret in the X-Synsift-Border header that Postfix prepends. Authentication "
            "results above that header count. `synsift init postfix-milter` makes one."
        ),
    ] = ""
    own_networks: Annotated[
        tuple[str, ...],
        Meta(
            description="Addresses and networks whose mail passes untagged without a login. "
            "List none that passes on mail from outside, such as a backup MX."
        ),
    ] = ()

    def __post_init__(self) -> None:
        for address in self.listen:
            parse_address(address)
        parse_networks(self.own_networks)
        if not re.fullmatch(r"(?:[A-Za-z0-9]{16,64})?", self.border):
            raise ValueError("border must be 16 to 64 letters and digits that nobody can guess, or empty")
