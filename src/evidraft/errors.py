"""The one family of errors that a user can cause. The front ends show them as a line, without a traceback."""


class EvidraftError(Exception):
    """Something that the user can put right. The message names the cause."""


class TableError(EvidraftError):
    """A case table or keyword table cannot be read."""


class ImageError(EvidraftError):
    """An image is missing, unreadable or blank."""


class AnswerError(EvidraftError):
    """An answer names an unknown keyword, or contradicts another."""


class WorkspaceError(EvidraftError):
    """A workspace is missing, untrained, or from a newer release."""


class EncoderError(EvidraftError):
    """The image encoder cannot be found or used."""


class ServerError(EvidraftError):
    """A DICOMweb server or a download cannot be reached, refuses, or answers with something else."""


class NoAnswerError(ServerError):
    """A server does not answer at all, as against refusing one request."""


class ClusterError(EvidraftError):
    """A Ray cluster cannot be reached, or its workers cannot do the work."""


class ReportError(EvidraftError):
    """A report cannot be signed or exported."""


class NotFoundError(EvidraftError):
    """A case, patient, reviewer or model version does not exist."""


class StaleError(EvidraftError):
    """A case has changed since it was opened, or another reviewer holds it."""


class ConflictError(ReportError):
    """A text contradicts the answers, and the reviewer has not said to sign it anyway."""
