"""The `[spamd]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.addresses import UNIX_CLIENT, parse_address, parse_networks
from synsift.settings.section import Section


class SpamdSettings(Section, frozen=True):
    """The spamd protocol."""

    listen: Annotated[
        tuple[str, ...],
        Meta(
            description="Where to answer spamc and Exim, such as 127.0.0.1:783 or unix:/path. Empty is off."
        ),
    ] = ()
    socket_group: Annotated[
        str, Meta(description="The group that may use spamd's Unix sockets. Empty means the owner alone.")
    ] = ""
    teachers: Annotated[
        tuple[str, ...],
        Meta(
            description="The addresses and networks that may teach with TELL. "
            'The entry "unix" stands for whoever may use the Unix sockets.'
        ),
    ] = ()

    def __post_init__(self) -> None:
        for address in self.listen:
            parse_address(address)
        parse_networks(teacher for teacher in self.teachers if teacher != UNIX_CLIENT)
