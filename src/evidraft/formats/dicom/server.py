"""How to reach a DICOMweb server. No HTTP or DICOM library is needed to hold it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from evidraft.errors import ServerError

TOKEN_VARIABLE = "EVIDRAFT_DICOMWEB_TOKEN"


@dataclass(frozen=True)
class Server:
    """`filters` narrow a search by DICOM keyword, as in {"StudyDate": "20240101-"}. `timeout` is in seconds."""

    url: str
    filters: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 30
    token: str = field(default_factory=lambda: os.environ.get(TOKEN_VARIABLE, "").strip(), repr=False)

    def __post_init__(self) -> None:
        from pydicom.datadict import tag_for_keyword

        try:
            address = urlsplit(self.url)
            valid = is_address(self.url) and address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not valid or address.username or address.query or address.fragment:
            raise ServerError("give the DICOMweb address as https://HOST/PATH, with no user, password or query")
        if not re.fullmatch(r"[!-~]*", self.token):
            raise ServerError(f"the token in {TOKEN_VARIABLE} holds a space or another character that no token has")
        if self.token and address.scheme == "http" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise ServerError("the token would travel unencrypted: use an https address")
        for keyword in self.filters:
            if tag_for_keyword(keyword) is None:  # a server would ignore it, and send every study
                raise ServerError(f"'{keyword}' is not a DICOM keyword, such as StudyDate or ModalitiesInStudy")


def is_address(place: object) -> bool:
    return isinstance(place, str) and place.startswith(("http://", "https://"))
