"""Errors that are meant for people. Each says what happened and what to do next, in one or two lines."""


class Refusal(Exception):
    """The job can't be done as asked: exit code 1, HTTP 409, or the outcome `error`."""


class UsageError(Refusal):
    """The request itself is wrong: exit code 2, or HTTP 400."""


class NotFound(Refusal):
    """No such dispatch or file: HTTP 404."""


class Outage(Refusal):
    """The provider is down or credit has run out. No other dispatch would fare better, so the queue pauses."""
