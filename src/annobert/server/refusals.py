"""Saying no, in the form that each route's clients expect."""

from typing import Any

from fastapi.responses import JSONResponse

from annobert.data.cells import cell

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
        return JSONResponse({"error": error}, status, _HEADERS.get(status))


def busy() -> Refusal:
    return Refusal(429, "The server has all the work that it can take. Try again in a second.")
