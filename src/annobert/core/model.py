"""The Model that users hold, whatever network is behind it."""

import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from annobert.core import answer_tables, hub
from annobert.core.predictor import Annotators, Predictor, Thresholds
from annobert.core.storage import as_files, from_files, read_model, write_model
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.settings import Hardware, Settings
from annobert.support.files import PathLike

if TYPE_CHECKING:
    import pyarrow as pa


class Model:
    """A trained classifier, from `annobert.train`, `annobert.load` or `annobert.adapt`.

    With several questions, `model["insult"]` is the Model of one, and shares the weights. Any
    model can be pickled, as for a worker process. To keep one, `save` it.

    Example:
        >>> model = annobert.load("model")
        >>> model.classes, model.positive
        (['fine', 'rude'], 'rude')
    """

    __iter__ = None  # Otherwise Python would try model[0], model[1] and so on.

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def __repr__(self) -> str:
        people = counted(len(self.annotators), "annotator")
        about = f"questions {self.questions}" if self.questions[1:] else f"classes {self.classes}"
        return f"<Model: {self.settings.model}, {about}, {people}>"

    def _repr_html_(self) -> str:
        rows = [
            (one.name, ", ".join(one.classes), one.positive or "", one.rule.threshold)
            for one in self._predictor.manifest.questions
        ]
        table = pd.DataFrame(rows, columns=["question", "classes", "positive", "threshold"])
        return f"<p>{escape(repr(self)[1:-1])}</p>{table.to_html(index=False, na_rep='')}"

    def __getitem__(self, question: str) -> "Model":
        return Model(self._predictor.only(question))

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        predictor = self._predictor
        if predictor.manifest.base and predictor.manifest.ready and predictor.origin:
            return _ready, (predictor.manifest.ready, self.questions, predictor.hardware)
        # Sessions and tokenizers do not survive pickling, and saved files do.
        return _unpickled, (as_files(predictor), predictor.hardware)

    @property
    def settings(self) -> Settings:
        """How it was trained."""
        return self._predictor.manifest.settings

    @property
    def questions(self) -> list[str]:
        """The names of its questions."""
        return self._predictor.names

    @property
    def languages(self) -> list[str]:
        """The ISO 639-1 codes of the languages that it was trained to read, if it records them."""
        return list(self._predictor.manifest.languages)

    @property
    def classes(self) -> list[str]:
        """The labels that it can give, in the order of the `p_` columns."""
        return list(self._predictor.question.classes)

    @property
    def positive(self) -> str | None:
        """The class to catch, if there are two."""
        return self._predictor.question.positive

    @property
    def threshold(self) -> float | None:
        """The positive class's `p_` from which it is the label, if a threshold was chosen."""
        return self._predictor.question.rule.threshold

    @property
    def annotators(self) -> list[str]:
        """The ids that it can answer as."""
        return list(self._predictor.manifest.annotators)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The members of each stored group."""
        return {name: list(ids) for name, ids in self._predictor.manifest.groups.items()}

    @property
    def attributes(self) -> dict[str, list[str]]:
        """The values of each attribute that a profile can name."""
        return {name: list(own) for name, own in self._predictor.manifest.attributes.items()}

    @property
    def embeddings(self) -> pd.DataFrame:
        """Each annotator's vector as training left it."""
        vectors = self._predictor.backend.annotator_vectors()
        if vectors is None:
            raise AnnoBERTError("This model was trained without annotators, so it has no vectors.")
        return pd.DataFrame(vectors, pd.Index(self.annotators, name="annotator"), copy=True)

    def predict(
        self,
        texts: str | Iterable[str],
        annotators: Annotators | None = None,
        *,
        group: str | None = None,
        context: str | Iterable[str] | None = None,
        threshold: Thresholds | None = None,
        profile: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Say what the annotators as a whole, or some of them, would say of each text.

        Args:
            texts: One text, or many. A Series lends its index to the result.
            annotators: Answer every text as this panel: ids, or ids with weights.
            group: Answer as this stored group.
            context: What came before each text, for a model that was trained with it.
            threshold: In place of the stored one, for this call. A dict gives one by question.
            profile: Answer as annotators with these attributes, such as {"gender": "Woman"}.

        Returns:
            A row for each text: `label`, `p_<class>` and, for a scale, the expected `rating`.
            With several questions, each column starts with `<question>_`. A blank text's row is
            empty. So is that of a text in a language that the model does not read, and a column
            `caution` then says so. `attrs["cautions"]` has every row that was not read whole.

        Example:
            >>> model.predict(["Oh, great idea."], annotators="minds_sarcasm").columns.tolist()
            ['label', 'p_fine', 'p_rude']
        """
        predictor = self._predictor
        panels = predictor.panels(annotators, group, profile)
        answer_tables.warn_of_a_column_of_ids(texts, annotators)
        if (annotators is not None or group is not None) and not predictor.has_views:
            warnings.warn(predictor.no_views, stacklevel=2)
        predictor.rule_for(panels[0], threshold)  # A bad one is refused before the long work.

        def tabulate(_: list[int], own: list[str], contexts: list[str]) -> pd.DataFrame:
            return predictor.table(panels, predictor.ask(own, contexts, panels), threshold)

        return answer_tables.answered(predictor, texts, context, tabulate)

    def predict_batch(
        self,
        batch: "pa.RecordBatch",
        text: str = "text",
        *,
        context: str | None = None,
        **asked: Any,
    ) -> "pa.RecordBatch":
        """Score a batch of a corpus, for an engine such as Spark, Ray or DuckDB.

        Args:
            batch: A pyarrow RecordBatch.
            text: Its column of texts. A field of a struct is named with dots.
            context: Its column of contexts, for a model that was trained with them.
            **asked: `annotators`, `group`, `threshold` or `profile`, as for `predict`.

        Returns:
            The batch with the columns of `predict` after its own, and `caution` if the model
            records its languages. The schema is the same whatever the rows. A column whose name an
            answer needs gets `input_` before it.

        Example:
            >>> import pyarrow
            >>> model.predict_batch(pyarrow.record_batch({"body": ["Hi"]}), "body").schema.names
            ['body', 'label', 'p_fine', 'p_rude', 'caution']
        """
        from annobert.io import batches

        texts = batches.column_values(batch, text)
        contexts = None if context is None else batches.column_values(batch, context)
        with warnings.catch_warnings(action="ignore", category=answer_tables.TextWarning):
            table = self.predict(texts, context=contexts, **asked)
        answers = answer_tables.answers_batch(table, with_cautions=bool(self.languages))
        return batches.beside(batch, answers)

    def predict_votes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Answer each row's text as that row's annotator.

        Args:
            frame: It has `text` and `annotator`, and may have `context`. An annotator whom the
                model does not know is answered by their attributes, if those have columns too.

        Returns:
            The columns of `predict`, under the frame's index.

        Example:
            >>> votes = data.votes.merge(data.items).head(3)
            >>> model.predict_votes(votes).shape
            (3, 3)
        """
        if not self._predictor.has_views:
            warnings.warn(self._predictor.no_views, stacklevel=2)
        return answer_tables.votes_table(self._predictor, frame)

    def out_of_fold(self, data: Any) -> pd.DataFrame:
        """Give what was said of each training item by a fold that had not trained on it.

        Args:
            data: The Dataset that it was trained on, with `folds`. A model stores no text.

        Returns:
            A row for each such item, by id: `text`, `gold` and the columns of `predict`.

        Example:
            >>> folded = annobert.train(data, model="tfidf", folds=3).out_of_fold(data)
            >>> folded.columns.tolist()
            ['text', 'gold', 'label', 'p_fine', 'p_rude']
        """
        from annobert.io.read import as_dataset

        return answer_tables.out_of_fold_table(self._predictor, as_dataset(data))

    def compare(
        self,
        texts: str | Iterable[str],
        first: str,
        second: str,
        *,
        context: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Set the answers of two groups or annotators side by side.

        Args:
            texts: One text, or many.
            first: A stored group, or an annotator.
            second: Another.
            context: What came before each text.

        Returns:
            The columns of `predict` for each, ending in their name, and whether any label
            `differs`.

        Example:
            >>> model.compare("Damn.", "easy", "touchy").filter(like="label").columns.tolist()
            ['label_easy', 'label_touchy']
        """
        predictor, count = self._predictor, len(self.questions)
        if first == second:
            raise AnnoBERTError(f"Name two different groups to compare, not {quoted(first)} twice.")
        predictor.require_views()
        panels = predictor.named_panels(first) + predictor.named_panels(second)
        labels = [f"{predictor.prefix(at)}label" for at in range(count)]

        def tabulate(_: list[int], own: list[str], contexts: list[str]) -> pd.DataFrame:
            answers = predictor.ask(own, contexts, panels)
            one = predictor.table(panels[:count], answers[:count])
            other = predictor.table(panels[count:], answers[count:])
            table = pd.concat([one.add_suffix(f"_{first}"), other.add_suffix(f"_{second}")], axis=1)
            return table.assign(differs=one[labels].ne(other[labels]).any(axis=1))

        table = answer_tables.answered(predictor, texts, context, tabulate)
        return table.assign(differs=table["differs"].eq(True))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `annobert.load` opens with no network.

        Args:
            path: The folder.
            overwrite: Replace a model that is there. Other files in the folder are kept.

        Example:
            >>> model.save("copy")
            >>> annobert.load("copy").threshold == model.threshold
            True
        """
        write_model(self._predictor, path, overwrite=overwrite)

    def push(
        self, repository: str, *, private: bool = True, overwrite: bool = False, ids: bool = False
    ) -> str:
        """Upload it to a Hugging Face repository.

        Args:
            repository: As "owner/name". It is made if it does not exist.
            private: A private model is uploaded whole, and only to a private repository. A public
                one gets pseudonyms for its annotators and groups, and no hashes of its texts.
            overwrite: Replace a model that is there.
            ids: Keep the real ids and the hashes in a public model too.

        Returns:
            The commit, for `annobert.load("hf:owner/name", revision=...)`.

        Example:
            >>> commit = model.push("our-team/rudeness")
            >>> annobert.load("hf:our-team/rudeness", revision=commit).classes
            ['fine', 'rude']
        """
        from annobert.core.privacy import under_pseudonyms

        name, predictor = hub.checked_name(repository), self._predictor
        with tempfile.TemporaryDirectory() as scratch:
            shared = predictor if private or ids else under_pseudonyms(predictor)
            write_model(shared, Path(scratch, "model"), overwrite=False)
            return hub.upload(Path(scratch, "model"), name, private=private, overwrite=overwrite)


def load(
    path: PathLike,
    *,
    device: str = "auto",
    mixed_precision: str = "auto",
    revision: str | None = None,
) -> Model:
    """Open a model. A saved folder needs no network, and no code in it is run.

    Args:
        path: The model's folder, a ready model such as "builtin:moderation", or a Hugging Face
            repository as "hf:owner/name".
        device: "auto", "cpu", "cuda" or "mps".
        mixed_precision: "auto" runs a ready model in int8 on a CPU, and any model in fp16 on
            CUDA. "off" keeps fp32.
        revision: A repository's branch, tag or commit.

    Returns:
        The Model.

    Example:
        >>> annobert.load("model", device="cpu").settings.model
        'jury'
    """
    hardware = Hardware.of(device=device, mixed_precision=mixed_precision)
    if repository := hub.repository_named(path, revision):
        path = hub.download(repository, revision)
    return Model(read_model(path, hardware))


def forget(model: Model, annotators: str | Iterable[str]) -> Model:
    """Remove annotators from a model: their ids, their leanings and their places in groups.

    What the encoder learnt from everyone's votes together stays.

    Args:
        model: Any Model.
        annotators: Their ids.

    Returns:
        A new Model, whose default answer is that of the people who are left.

    Example:
        >>> "minds_sarcasm" in annobert.forget(model, "minds_sarcasm").annotators
        False
    """
    from annobert.core.privacy import without_annotators

    names = [annotators] if isinstance(annotators, str) else annotators
    return Model(without_annotators(predictor_of(model), names))


def predictor_of(model: object) -> Predictor:
    """Unwrap a user's Model to the Predictor that the package's own layers use."""
    if not isinstance(model, Model):
        raise AnnoBERTError(f"{quoted(model)} is not a Model. Open a saved one with annobert.load.")
    return model._predictor  # noqa: SLF001


def _unpickled(files: dict[str, bytes], hardware: Hardware) -> Model:
    return Model(from_files(files, hardware))


def _ready(name: str, questions: list[str], hardware: Hardware) -> Model:
    return Model(read_model(name, hardware).only(*questions))
