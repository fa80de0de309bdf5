"""Answers from the paper's network: the fusion layers run again for each panel."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from annobert.core.contract import Backend, Query
from annobert.core.manifest import Manifest
from annobert.errors import AnnoBERTError
from annobert.models.annobert.network import AnnoBERT
from annobert.networks.encoder import saved_encoder
from annobert.networks.hardware import choose_device, own_random_state, to_device
from annobert.networks.running import token_states, write_network
from annobert.settings import Hardware
from annobert.support.arrays import Floats
from annobert.support.files import WEIGHTS_FILE
from annobert.text.batching import TOKENS_IN_A_BATCH
from annobert.text.tokens import InputBuilder


class AnnoBERTBackend(Backend):
    def __init__(self, network: AnnoBERT, mixed_precision: str) -> None:
        self.network = network
        self._mixed_precision = mixed_precision

    @torch.inference_mode()
    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], queries: Sequence[Query]
    ) -> list[Floats]:
        if any(np.ptp(panel.weights) > 0 for _, panel in queries):
            raise AnnoBERTError("The annobert model cannot weight annotators. A jury model can.")
        network = self.network.eval()
        pooled = network.pool([panel.members.tolist() for _, panel in queries])
        sizes = [len(rows) for rows, _ in queries]
        query_of = np.repeat(np.arange(len(queries)), sizes)
        asked_of_text: list[list[int]] = [[] for _ in texts]
        for asked, row in enumerate(np.concatenate([rows for rows, _ in queries])):
            asked_of_text[row].append(asked)

        inputs = self.inputs.encode(texts, contexts)
        answers = np.empty((len(query_of), network.classifier.out_features))
        for rows, states, segments in token_states(network.encoder, inputs, self._mixed_precision):
            pairs = [(at, asked) for at, row in enumerate(rows) for asked in asked_of_text[row]]
            step = max(TOKENS_IN_A_BATCH // states.shape[1], 1)
            for start in range(0, len(pairs), step):
                at, asked_now = np.array(pairs[start : start + step]).T
                logits = network.classify(states[at], segments[at] > 0, pooled[query_of[asked_now]])
                answers[asked_now] = logits.cpu().double().softmax(dim=-1).numpy()
        return np.split(answers, np.cumsum(sizes)[:-1])

    def annotator_vectors(self) -> Floats | None:
        pool = self.network.annotators
        return None if pool is None else pool.vectors.detach().cpu().numpy()

    def of_annotators(self, positions: Sequence[int]) -> "AnnoBERTBackend":
        network = copy.deepcopy(self.network)
        if (pool := network.annotators) is not None:
            pool.vectors = torch.nn.Parameter(pool.vectors.data[list(positions)], False)
        return AnnoBERTBackend(network, self._mixed_precision)

    @property
    def inputs(self) -> InputBuilder:
        return self.network.encoder.text

    def write(self, folder: Path) -> None:
        write_network(self.network, self.network.encoder, folder)


@own_random_state()
def load(folder: Path, manifest: Manifest, hardware: Hardware) -> AnnoBERTBackend:
    weights = load_file(folder / WEIGHTS_FILE)
    encoder = saved_encoder(folder, manifest.settings)
    vectors = weights.get("annotators.vectors", torch.zeros(len(manifest.annotators), 1))
    if len(vectors) != len(manifest.annotators):
        raise ValueError("the vectors and the annotators differ in number")
    vector_width = len(weights.get("annotators.map.bias", vectors[0]))
    joined = weights["join.weight"].shape[1] - encoder.width
    network = AnnoBERT(
        encoder,
        manifest.settings,
        classes=len(manifest.questions[0].classes),
        vectors=vectors.clone(),
        slots=int(weights.get("annotators.saved_slots", joined // vector_width)),
    )
    network.load_state_dict(weights)
    return AnnoBERTBackend(
        to_device(network, choose_device(hardware.device)), hardware.mixed_precision
    )
