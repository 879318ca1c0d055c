"""Finding passwords in addresses, even where their special characters were left unescaped."""

import re
from urllib.parse import quote, unquote

# From the user's name to the last @ before any further address.
_IN_URL = re.compile(r"(://[^:/]*:)((?:(?!,[\w+?=]+://).)*)@", re.DOTALL)
_IN_OPTION = re.compile(r"\b((?:password|passwd|pass|pwd|token|secret|api_key)=)[^&,\s]*", re.I)


def redact(text: str) -> str:
    """The text as it may go into a log or a message."""
    return _IN_OPTION.sub(r"\1***", _IN_URL.sub(r"\1***@", text))


def escape_passwords(text: str) -> str:
    """Percent-encode passwords, so that the text can be split at commas, slashes and so on."""
    return _IN_URL.sub(lambda match: f"{match[1]}{quote(unquote(match[2]), safe='')}@", text)
