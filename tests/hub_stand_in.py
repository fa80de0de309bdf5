"""As much of the Hugging Face hub as pushing and loading a model use, in memory."""

import base64
import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
from helpers import on_loopback
from huggingface_hub import constants


@contextmanager
def stand_in_hub(cache):
    """Gives each repository's revisions, each with its commit and its files.

    While there is one called "down", it answers 503.
    """
    repositories = {}

    class Hub(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def reply(self, content, status=200, **headers):
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        def do_POST(self):
            lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
            first, *rest = map(json.loads, lines)
            if self.path.endswith("/repos/create"):
                name = f"{first['organization']}/{first['name']}"
                repositories.setdefault(
                    name, {"private": first.get("private") or first.get("visibility") == "private"}
                )
                return self.reply({"url": f"{address}/{name}"})
            if "/preupload/" in self.path:
                files = [
                    {"path": one["path"], "uploadMode": "regular", "shouldIgnore": False}
                    for one in first["files"]
                ]
                return self.reply({"files": files})
            if not (match := re.match(r"/api/models/(.+)/commit/", self.path)):
                return self.reply({})
            files = {
                one["value"]["path"]: base64.b64decode(one["value"]["content"]) for one in rest
            }
            commit = hashlib.sha1(b"".join(lines)).hexdigest()
            repositories[match[1]] |= dict.fromkeys((commit, "main"), (commit, files))
            return self.reply(
                {"commitUrl": f"{address}/{match[1]}/commit/{commit}", "commitOid": commit}
            )

        def do_GET(self):
            if "down" in repositories:
                return self.reply({}, 503)
            if (name := self.path.removeprefix("/api/models/")) in repositories:
                return self.reply({"id": name, "private": repositories[name]["private"]})
            match = re.match(r"/(.+?)/resolve/([^/]+)/(.+)", self.path)
            commit, files = repositories.get(match and match[1], {}).get(
                match and match[2], ("0" * 40, {})
            )
            if not match or match[3] not in files:
                return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
            etag = hashlib.sha1(files[match[3]]).hexdigest()
            return self.reply(files[match[3]], X_Repo_Commit=commit, ETag=f'"{etag}"')

        do_HEAD = do_GET

    with on_loopback(Hub) as address, pytest.MonkeyPatch.context() as patch:
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        patch.setattr(constants, "ENDPOINT", address)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        patch.setattr(constants, "HF_HUB_CACHE", str(cache))
        patch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        patch.setenv("HF_TOKEN", "stand-in")
        yield repositories
