"""The Hugging Face hub: models in repositories, and the public encoders of the ready models."""

import json
import re
from pathlib import Path

from annobert.core.manifest import Base
from annobert.errors import AnnoBERTError, option, quoted
from annobert.support import console
from annobert.support.files import CARD_FILE, MODEL_MARKER, PathLike, checksum, model_files

PREFIX = "hf:"


def repository_named(path: PathLike, revision: str | None) -> str | None:
    """Only `hf:` means the hub, so that a mistyped folder's name never leaves the machine."""
    name = str(path).replace("\\", "/")
    if name.startswith(PREFIX):
        return name.removeprefix(PREFIX).lstrip("/")
    if revision is not None:
        raise AnnoBERTError(f"{option('revision')} is for a repository, such as hf:owner/name.")
    return None


def download(repository: str, revision: str | None) -> Path:
    """The model's own files, all from one commit, in the hub's cache."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        folder = Path(hf_hub_download(repository, MODEL_MARKER, revision=revision)).parent
        manifest = json.loads((folder / MODEL_MARKER).read_bytes())
        needed = manifest["checksums"]
        # Formats 1 and 2 did not list the encoder's files, which only some kinds of model have.
        for name in model_files(folder) if manifest["format_version"] < 3 else [CARD_FILE, *needed]:
            try:
                hf_hub_download(repository, name, revision=folder.name)
            except RemoteEntryNotFoundError:
                if name in needed:
                    raise
    except Exception as error:  # The hub and the network each fail in their own way.
        advice = "Check the name and any revision. A private repository needs `hf auth login`."
        raise AnnoBERTError(f"Cannot fetch {repository}. {_cause(error, advice)}") from error
    return folder


def base_file(base: Base, name: str) -> Path:
    """The cache's documented layout is read directly, since the client is slow to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = f"models--{base.name.replace('/', '--')}"
    if not (path := Path(HF_HUB_CACHE, folder, "snapshots", base.revision, name)).is_file():
        from huggingface_hub import hf_hub_download

        console.note(f"Downloading {name} of {base.name}. This happens once.")
        try:
            path = Path(hf_hub_download(base.name, name, revision=base.revision))
        except Exception as error:
            raise AnnoBERTError(
                f"The ready model needs {name} of {base.name}. {_cause(error, '')} For a machine "
                "with no network, export the model on another, and copy that folder."
            ) from error
    if checksum(path) != base.checksums[name]:
        raise AnnoBERTError(f"{path} is not the published file. Delete it, and try again.")
    return path


def checked_name(repository: str) -> str:
    name = repository.removeprefix(PREFIX)
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise AnnoBERTError(f"Name the repository as owner/name, and not {quoted(repository)}.")
    return name


def upload(folder: Path, repository: str, *, private: bool, overwrite: bool) -> str:
    from huggingface_hub import HfApi

    api = HfApi()
    try:
        api.create_repo(repository, private=private, exist_ok=True)
        if private and not api.model_info(repository).private:
            raise AnnoBERTError(
                f"{repository} is public, so nothing was uploaded. Make it private, choose another "
                f"name, or publish the model under pseudonyms with {option('private', False)}."
            )
        is_taken = any(api.file_exists(repository, name) for name in (MODEL_MARKER, CARD_FILE))
        if is_taken and not overwrite:
            raise AnnoBERTError(
                f"{repository} already holds a model or a card. Choose another name, or replace "
                f"it with {option('overwrite', True)}."
            )
        return api.upload_folder(repo_id=repository, folder_path=folder).oid
    except AnnoBERTError:
        raise
    except Exception as error:
        advice = "Check the name, and that `hf auth login` has a token that may write there."
        raise AnnoBERTError(f"Cannot push to {repository}. {_cause(error, advice)}") from error


def _cause(error: BaseException | None, advice: str) -> str:
    """`advice` is for a request that the hub refused, as opposed to one that it failed at."""
    while error is not None:
        if status := getattr(getattr(error, "response", None), "status_code", None):
            is_down = status >= 500 or status == 429
            return f"The Hugging Face hub answered {status}. " + (
                "It is busy or down, so try again later." if is_down else advice
            )
        error = error.__cause__
    return "The Hugging Face hub cannot be reached. Check the network, and try again."
