"""What can go wrong in the store, named by what the caller should do about it."""

from stream_lda.errors import StreamLDAError


class Unavailable(StreamLDAError):
    """Redis is down, slow, read-only or full. Wait, then repeat the call."""


class ScriptError(StreamLDAError):
    """Redis refused a script or a command, for no reason that waiting is known to cure.

    Do not repeat the same call. A script that fails midway keeps what it has written.
    """


class AccessDenied(StreamLDAError):
    """The password, the ACL rules or the certificate are wrong; waiting will not help."""


class WrongPrefix(StreamLDAError):
    """The prefix holds data that is not ours, or is in another format version."""


class ModelMismatch(WrongPrefix):
    """The data belongs to another model, whose vectors do not compare with this one's."""

    @classmethod
    def for_prefix(cls, prefix: str, owner: str, model_id: str) -> ModelMismatch:
        return cls(
            f"the Redis prefix {prefix!r} belongs to model {owner!r}, not to model {model_id!r}, "
            "and their vectors do not compare. Give this model its own redis.prefix, or use an "
            "empty state directory to carry on with the model in Redis."
        )


class Conflict(StreamLDAError):
    """Another learner has the lease or has committed a snapshot. Stop learning and stand by."""


class Behind(StreamLDAError):
    """Redis has lost writes. Seek back to `Publisher.progress()`."""


class StateDirError(StreamLDAError):
    """The state directory cannot be written. The snapshots in it are unharmed."""
