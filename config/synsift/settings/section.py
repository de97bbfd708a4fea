"""The base of every table in `synsift.toml`."""

import msgspec


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Fields are `Annotated[type, Meta(description=..., limits)]`.

    That description is the setting's only one: the sample file, the reference and the GUI show it.
    A rule between fields goes in `__post_init__` and raises `ValueError`.
    """
