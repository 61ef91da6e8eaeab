"""What a run is given over its pipe. None of it is ever written down."""

from msgspec import Struct

from opensrcer.settings import Settings


class Supplies(Struct):
    keys: dict[str, str]
    env: dict[str, str]
    settings: Settings
