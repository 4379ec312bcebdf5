"""How a build ends early."""


class Failure(Exception):
    """With no message, the tool that failed has said why already."""

    def __init__(self, message: str = "", status: int = 1) -> None:
        super().__init__(message)
        self.status = status
