"""The task that trains each kind of network."""

from collections.abc import Callable

from annobert.data.coded import Coded
from annobert.encoders.encoder import pretrained_encoder
from annobert.fitting.task import Task
from annobert.models.annobert.training import AnnoBERTTask
from annobert.models.bert.training import BertTask, CrowdLayerTask
from annobert.models.jury.training import JuryTask
from annobert.models.leam.training import LeamTask
from annobert.settings import Settings


def make_task(data: Coded, held_out: Coded, settings: Settings) -> Task:
    if settings.model == "leam":
        return LeamTask(data, held_out, settings)
    kinds: dict[str, Callable[..., Task]] = {
        "jury": JuryTask,
        "annobert": AnnoBERTTask,
        "bert": BertTask,
        "crowdlayer": CrowdLayerTask,
    }
    return kinds[settings.model](pretrained_encoder(settings), data, held_out, settings)
