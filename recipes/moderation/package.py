"""From a trained model to the folder that ships, which holds only its change from the encoder."""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

import annobert
from annobert.core.manifest import Base
from annobert.core.model import predictor_of
from annobert.core.predictor import Predictor
from annobert.core.storage import SEEN_FILE, write_manifest
from annobert.data.splits import fingerprints
from annobert.models.jury.export.exporting import corrected_for_int8
from annobert.models.jury.export.small import TRIAL_FILE, in_bytes, made_small, sample_to_fit
from annobert.models.jury.run.backend import write_jurors
from annobert.models.jury.run.weights import Weights, as_changes, base_arrays, restored
from annobert.support.files import checksum


def public_encoder(name: str, revision: str) -> Base:
    files = ("model.safetensors", "tokenizer.json")
    paths = {file: Path(hf_hub_download(name, file, revision=revision)) for file in files}
    return Base(name=name, revision=revision, checksums={f: checksum(p) for f, p in paths.items()})


def pack(
    rounds: list[annobert.Model],
    base: Base,
    out: Path,
    *,
    texts: list[str],
    rank: int | None = None,
    **facts,
) -> None:
    """It packs the last round. `texts` correct int8's rounding, and `facts` go in the manifest."""
    predictor = predictor_of(rounds[-1])
    backend, original = predictor.backend, base_arrays(base)
    whole = backend.reader.weights()
    stored = as_changes(whole.arrays, original, rank)
    rounded = Weights(whole.config, restored(stored, original))
    corrected = corrected_for_int8(rounded, backend.inputs, texts)
    stored |= {name: one for name, one in corrected.arrays.items() if name not in rounded.arrays}
    out.mkdir(parents=True, exist_ok=True)
    Weights(whole.config, stored).write(out)
    write_seen([predictor_of(one).seen for one in rounds], out)
    write_jurors(backend.jurors, out)
    settings = predictor.manifest.settings.model_copy(
        update={"start": "none", "encoder": base.name}
    )
    facts = {"base": base, "int8": True, "settings": settings, **facts}
    write_manifest(predictor.manifest.model_copy(update=facts), out)


def write_seen(hashes: list[np.ndarray], out: Path) -> None:
    """Evaluation leaves these texts out, so they must be all that the model has learnt from."""
    save_file({"hashes": np.unique(np.concatenate(hashes))}, out / SEEN_FILE)


def amend(model: Predictor, out: Path) -> None:
    """Replace the packed model's jurors and questions, which leaves its weights as they are."""
    write_jurors(model.backend.jurors, out)
    write_manifest(model.manifest, out)


def add_screen(out: Path, vectors: np.ndarray, texts: list[str], corpus: list[str]) -> None:
    """`texts` are those of the `corpus` that the vectors were not fitted to, and set the cuts."""
    full, quick = (predictor_of(annobert.load(out, mixed_precision=one)) for one in ("off", "auto"))
    small = made_small(full, quick, sample_to_fit(texts), in_bytes(vectors))
    small.backend.reader.screen.write(out)
    (out / TRIAL_FILE).write_text(small.manifest.small.model_dump_json(indent=1), "utf-8")
    write_seen([full.seen, fingerprints(corpus)], out)
    write_manifest(full.manifest, out)
