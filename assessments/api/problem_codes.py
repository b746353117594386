"""Every `code` that a problem response can have, for the schema and the documentation."""

from typing import NamedTuple

from assessments.core.refusals import Refusal

REFUSAL_STATUS = 400


class ProblemCode(NamedTuple):
    status: int
    meaning: str


PROBLEM_CODES = {
    "invalid": ProblemCode(400, "A value is missing, malformed or over its limit"),
    "parse_error": ProblemCode(400, "The body is not JSON"),
    **{refusal.value: ProblemCode(REFUSAL_STATUS, str(refusal.label)) for refusal in Refusal},
    "not_authenticated": ProblemCode(401, "There is no token"),
    "authentication_failed": ProblemCode(401, "The token is wrong, revoked or expired"),
    "scope": ProblemCode(403, "The token lacks the operation's scope"),
    "permission_denied": ProblemCode(403, "The token's user lacks the role"),
    "not_found": ProblemCode(404, "There is no such thing, or it is not yours to see"),
    "method_not_allowed": ProblemCode(405, "The address does not take this method"),
    "conflict": ProblemCode(409, "A concurrent write or delete interfered. Nothing was saved"),
    "duplicate_id": ProblemCode(409, "The prompt has an essay with this `external_id`"),
    "essay_exists": ProblemCode(409, "The student already has an essay"),
    "essay_replaced": ProblemCode(409, "A later essay has replaced this one"),
    "stale_revision": ProblemCode(409, "The prompt or rubric changed after you read it"),
    "turn_conflict": ProblemCode(409, "A stored turn has this id and another text"),
    "window_closed": ProblemCode(409, "The scoring window is closed"),
    "rating_refused": ProblemCode(409, "The essay has had its second read, so a read is fixed"),
    "not_trained": ProblemCode(409, "There is no model yet"),
    "version_retired": ProblemCode(410, "The pinned version has been retired"),
    "too_large": ProblemCode(413, "The body is over 10 MB"),
    "unsupported_media_type": ProblemCode(415, "The body is not `application/json`"),
    "key_reused": ProblemCode(422, "The Idempotency-Key was used for another request"),
    "throttled": ProblemCode(429, "The token is over its rate"),
    "error": ProblemCode(500, "An unexpected error. The server's log shows where"),
    "model_unavailable": ProblemCode(503, "A model is being rebuilt, or an encoder is missing"),
    "no_database": ProblemCode(503, "The database did not answer"),
    "storage_read_only": ProblemCode(503, "The storage or the database is read-only"),
    "disk_full": ProblemCode(507, "The disk is full"),
}


def format_code_table() -> str:
    """Return `PROBLEM_CODES` as a Markdown table."""
    rows = (
        f"| {status} | `{code}` | {meaning} |" for code, (status, meaning) in PROBLEM_CODES.items()
    )
    return "\n".join(["| Status | Code | Cause |", "|---|---|---|", *rows])
