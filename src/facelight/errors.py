"""What can go wrong. Each message is one line that names the cause."""


class FacelightError(Exception):
    """The base of every error that facelight raises on purpose."""


class ReadError(FacelightError):
    """An input is missing, damaged, or of a kind that facelight does not read."""


class TooLargeError(ReadError):
    """A photo has more pixels than the stated limit."""


class NoFaceError(FacelightError):
    """The photo shows no face, or not the one asked for."""


class SettingError(FacelightError, ValueError):
    """A light, preset, engine or other setting is not valid."""


class SetupError(FacelightError):
    """A command needs an extra or a program that is not installed, or that failed."""


class WriteError(FacelightError):
    """An output cannot be written."""
