"""Where a server is, its key, and how patiently it is called."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..errors import UsageError


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key_variable: str = "OPENAI_API_KEY"
    concurrency: int = 4
    timeout: float = 300
    retries: int = 5

    def __post_init__(self) -> None:
        # The address is not quoted in these messages, as it may hold a secret.
        try:
            address = urlsplit(self.base_url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable():
            raise UsageError("--base-url needs a whole address, such as http://127.0.0.1:8000/v1.")
        if "@" in address.netloc or address.query:
            raise UsageError("--base-url must not hold a password or a query. The key belongs in OPENAI_API_KEY.")

    @property
    def is_local(self) -> bool:
        """Such a server is not called through HTTP_PROXY, which would get the key and the texts in the clear."""
        address = urlsplit(self.base_url)
        return address.scheme == "http" and address.hostname in ("localhost", "127.0.0.1", "::1")

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.key_variable != Endpoint.key_variable:
            raise UsageError("--key-variable takes the name of an environment variable, and that one is not set.")
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{self.key_variable} holds characters that no key has. Set it again.")
        return key
