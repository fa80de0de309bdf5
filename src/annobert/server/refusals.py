"""Saying no, in the form that each route's clients expect."""

import re
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from annobert.data.cells import cell
from annobert.errors import quoted

PERSPECTIVE_PATH = "/v1alpha1/comments:analyze"
SUGGEST_PATH = "/v1alpha1/comments:suggestscore"
BATCH_PATHS = ("/batch", "/batch/commentanalyzer/v1alpha1")
OPENAI_PATH = "/v1/moderations"

_GOOGLE_STATUS = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
}
_GOOGLE_DETAIL = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
_OPENAI_TYPES = {429: "rate_limit_error", 500: "server_error"}
_OPENAI_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Refusal(Exception):
    """`kind` is Perspective's errorType, and `details` are its other fields."""

    def __init__(
        self, status: int, message: str, kind: str = "INVALID_REQUEST", **details: Any
    ) -> None:
        super().__init__(message)
        self._details = details
        self.headers = _HEADERS.get(status)
        self.status, self.message, self.kind = status, cell(message), kind

    def response(self, path: str) -> JSONResponse:
        status, error = self.status, dict[str, Any](message=self.message)
        if path.startswith(("/v1alpha1/", "/$discovery/", "/batch")):
            error |= {"code": status, "status": _GOOGLE_STATUS.get(status, "INVALID_ARGUMENT")}
            if status == 400:
                error["details"] = [
                    {"@type": _GOOGLE_DETAIL, "errorType": self.kind, **self._details}
                ]
        elif path.startswith("/v1/"):
            kind = _OPENAI_TYPES.get(status, "invalid_request_error")
            error |= {"type": kind, "param": None, "code": _OPENAI_CODES.get(status)}
        return JSONResponse({"error": error}, status, self.headers)


def in_plain_words(error: RequestValidationError) -> Refusal:
    """The first fault of a request, without pydantic's names for places and types."""
    fault = error.errors()[0]
    source, *steps = fault["loc"]
    if fault["type"] == "json_invalid":
        return Refusal(400, "The body is not valid JSON.")
    # The steps that are not in the body are the names of a union's types.
    path, value = "", error.body
    for at, step in enumerate(steps, 1):
        if isinstance(value, list) and isinstance(step, int):
            path, value = f"{path}[{step}]", value[step]
        elif isinstance(value, dict) and step in value:
            path, value = f"{path}.{step}", value[step]
        elif at == len(steps) and (fault["type"] == "missing" or source != "body"):
            path += f".{step}"
    subject = f"The field {quoted(path[1:])}" if path else "The body"
    said = {
        "missing": "is missing",
        "extra_forbidden": "is not one that this route takes",
        "model_attributes_type": "should be a JSON object",
    }.get(fault["type"]) or re.sub(r"^\w+ (?=should)| after validation", "", fault["msg"])
    return Refusal(400, f"{subject} {said}.")


def wrong_key(message: str, *, is_known: bool) -> Refusal:
    """A key that works elsewhere gets a 403. Its challenge says that another key would do."""
    refusal = Refusal(403 if is_known else 401, message)
    refusal.headers = _HEADERS[401]
    return refusal


def busy() -> Refusal:
    return Refusal(429, "The server has all the work that it can take. Try again in a second.")
