"""Models in Hugging Face repositories."""

import json
import re
import tempfile
from pathlib import Path

from annobert import console
from annobert.errors import AnnoBERTError, counted
from annobert.files import MODEL_MARKER, PathLike, model_files
from annobert.inference.predictor import Predictor
from annobert.inference.storage import write_model
from annobert.wording import option

PREFIX = "hf:"


def repository_named(path: PathLike, revision: str | None) -> str | None:
    """`hf:owner/name`, or `owner/name` where there is no such folder, nor one called `owner`."""
    name = str(path).replace("\\", "/")
    if name.startswith(PREFIX):
        return name.removeprefix(PREFIX).lstrip("/")
    is_local = Path(name).exists() or (revision is None and Path(name).parent.exists())
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not is_local:
        return name
    if revision is not None:
        raise AnnoBERTError(f"{option('revision')} is for a repository, such as hf:owner/name.")
    return None


def download(repository: str, revision: str | None) -> Path:
    """The model's own files, all from one commit, in the hub's cache."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        folder = Path(hf_hub_download(repository, MODEL_MARKER, revision=revision)).parent
        arrays = json.loads((folder / MODEL_MARKER).read_bytes())["checksums"]
        for name in model_files(folder):
            try:
                hf_hub_download(repository, name, revision=folder.name)
            except EntryNotFoundError:  # Not every kind of model has an encoder's files.
                if name in arrays:
                    raise
    except Exception as error:  # The hub and the network each fail in their own way.
        raise AnnoBERTError(
            f"{repository} does not exist as a folder, and cannot be fetched as a model from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and any revision. A "
            "private repository needs `hf auth login`."
        ) from error
    return folder


def push(predictor: Predictor, repository: str, *, private: bool, overwrite: bool) -> str:
    from huggingface_hub import HfApi

    console.warn(
        f"The model holds the ids of {counted(len(predictor.manifest.annotators), 'annotator')}, "
        "how each of them votes, and hashes of the training texts. Whoever can read "
        f"{repository} gets those. Use ids that name nobody."
    )
    api = HfApi()
    with tempfile.TemporaryDirectory() as scratch:
        write_model(predictor, scratch, overwrite=False)
        try:
            api.create_repo(repository, private=private, exist_ok=True)
            is_taken = any(api.file_exists(repository, n) for n in (MODEL_MARKER, "README.md"))
            if is_taken and not overwrite:
                raise AnnoBERTError(
                    f"{repository} already holds a model or a card. Choose another name, or "
                    f"replace it with {option('overwrite', True)}."
                )
            return api.upload_folder(repo_id=repository, folder_path=scratch).oid
        except AnnoBERTError:
            raise
        except Exception as error:
            raise AnnoBERTError(
                f"Cannot push to {repository} ({type(error).__name__}). Check the name, and that "
                "`hf auth login` has a token that may write there."
            ) from error
