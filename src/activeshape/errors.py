"""What the product raises and warns."""


class ActiveShapeError(Exception):
    """Something that the user can mend. Its message is one line: the file, what was expected and what was found."""


class ActiveShapeWarning(UserWarning):
    """The job was done, but with a loss or a doubt that the user should hear of."""
