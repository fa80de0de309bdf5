"""The document from which Google's clients learn Perspective's calls."""

from typing import Any

from annobert.server.refusals import BATCH_PATHS, PERSPECTIVE_PATH, SUGGEST_PATH


def discovery_document(root: str) -> dict[str, Any]:
    calls = {
        "analyze": (PERSPECTIVE_PATH, "AnalyzeComment", "Scores a comment."),
        "suggestscore": (SUGGEST_PATH, "SuggestCommentScore", "Stores a decision on a comment."),
    }
    methods = {
        name: {
            "id": f"commentanalyzer.comments.{name}",
            "description": description,
            "path": path[1:],
            "flatPath": path[1:],
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": f"{message}Request"},
            "response": {"$ref": f"{message}Response"},
        }
        for name, (path, message, description) in calls.items()
    }
    schemas = [own + end for _, own, _ in calls.values() for end in ("Request", "Response")]
    query = {"type": "string", "location": "query"}
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "basePath": "",
        "batchPath": BATCH_PATHS[0][1:],
        "parameters": {"key": query, "alt": query, "quotaUser": query},
        "schemas": {name: {"id": name, "type": "object"} for name in schemas},
        "resources": {"comments": {"methods": methods}},
    }
