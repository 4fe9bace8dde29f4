"""What every table of `wakeline.toml` is made of. Times are in seconds."""

from typing import Annotated

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, le=366 * 86400)]
Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Port = Annotated[int, Meta(ge=1, le=65535)]
Rate = Annotated[float, Meta(ge=0, le=1e12)]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]+\S*$")]
Target = Annotated[str, Meta(pattern=r"^[\w.]+:[\w.]+$")]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
