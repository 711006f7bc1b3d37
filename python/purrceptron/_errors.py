"""What can go wrong. Each message names the cause and the mend."""


class Error(Exception):
    """Any failure of purr's."""


class DataError(Error, ValueError):
    """A picture or a data set cannot be used."""


class ModelError(Error, ValueError):
    """A model file is damaged, or from a newer release."""


class SettingError(Error, ValueError):
    """A setting is unknown or out of range, or contradicts another."""


class FileError(Error, OSError):
    """A file or a run folder cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A path leads to nothing."""


class DataWarning(UserWarning):
    """Something in the data may spoil a model or its score."""
