"""Where results go, and how soon."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

from msgspec import Meta

from groupwatch.settings.section import Section, listening_address

Milliseconds = Annotated[float, Meta(ge=1, le=60_000)]

BROKER_URL = re.compile(
    r"(?P<scheme>mqtts?)://((?P<user>[^:]*)(:(?P<password>.*))?@)?"
    r"(?P<host>[\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[0-9a-f:.]+\])(:(?P<port>\d{1,5}))?/?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "BrokerAddress":
        found = BROKER_URL.fullmatch(url.strip())
        if not found or not 0 < int(found["port"] or 1) < 65536:
            # An example with a password would be masked in the log.
            raise ValueError("the broker's address must look like mqtt://HOST or mqtts://USER@HOST:PORT")
        tls = found["scheme"].lower() == "mqtts"
        port = int(found["port"] or (8883 if tls else 1883))
        return cls(found["host"].strip("[]"), port, tls, _unescape(found["user"]), _unescape(found["password"]))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Broker(Section, frozen=True):
    url: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None  # None: the system's authorities
    certificate_file: Path | None = None
    key_file: Path | None = None
    client_id: str | None = None  # None: made of the prefix and the camera's name
    protocol: Literal["3.1.1", "5"] = "3.1.1"
    prefix: str = "groupwatch"
    keepalive_s: Annotated[int, Meta(ge=1, le=3600)] = 15
    max_rate: Annotated[float, Meta(ge=0, le=1000)] | None = None  # tracks and groups a second; None: every frame
    outbox_limit: Annotated[int, Meta(ge=100)] = 5_000_000  # messages

    def __post_init__(self) -> None:
        _check_prefix(self.prefix)
        if self.url is not None and not BrokerAddress.parse(self.url).tls and (self.ca_file or self.certificate_file):
            raise ValueError("certificates are set, but the address starts with mqtt:// and not mqtts://")
        if self.client_id is not None and not (self.client_id.isprintable() and 0 < len(self.client_id) <= 200):
            raise ValueError("client_id must be 1 to 200 printable characters")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs a certificate_file")


class Budgets(Section, frozen=True):
    detection_ms: Milliseconds = 750
    tracks_ms: Milliseconds = 100
    groups_ms: Milliseconds = 150
    events_ms: Milliseconds = 250


class HomeAssistant(Section, frozen=True):
    enabled: bool = False
    prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        _check_prefix(self.prefix)


class Snapshots(Section, frozen=True):
    enabled: bool = False
    blur_heads: bool = True
    width: Annotated[int, Meta(ge=64, le=4096)] = 960  # pixels at most


class Metrics(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # None: not served
    address: str = "127.0.0.1"

    def __post_init__(self) -> None:
        listening_address(self.address)


def _unescape(text: str | None) -> str | None:
    """Text with a character that escaping would have removed was typed as it is."""
    return text if text is None or re.search(r"[@/#? ]", text) else unquote(text)


def _check_prefix(prefix: str) -> None:
    if not (re.fullmatch(r"(?!\$)[^+#/]+(/[^+#/]+)*", prefix) and prefix.isprintable() and len(prefix) <= 200):
        raise ValueError("prefix must be one or more topic levels, with no + or #, no empty level and no leading $")
