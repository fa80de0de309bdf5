"""The Model that users hold, whatever network is behind it."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

import pandas as pd

from annobert.errors import AnnoBERTError, counted, quoted
from annobert.files import PathLike
from annobert.inference import answering, hub
from annobert.inference.predictor import Annotators, Predictor, Thresholds
from annobert.inference.storage import as_files, from_files, write_model
from annobert.io.reading import as_dataset
from annobert.settings import Hardware, Settings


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
        # Sessions, packed weights and tokenizers do not survive pickling, and saved files do.
        return _unpickled, (as_files(self._predictor), self._predictor.hardware)

    @property
    def settings(self) -> Settings:
        """How it was trained."""
        return self._predictor.manifest.settings

    @property
    def questions(self) -> list[str]:
        """The names of its questions."""
        return self._predictor.names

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
            empty. `attrs["cautions"]` has the rows, if any, that were not read whole or well.

        Example:
            >>> model.predict(["Oh, great idea."], annotators="minds_sarcasm").columns.tolist()
            ['label', 'p_fine', 'p_rude']
        """
        predictor = self._predictor
        panels = predictor.panels(annotators, group, profile)
        answering.warn_of_a_column_of_ids(texts, annotators)
        if (annotators is not None or group is not None) and not predictor.has_views:
            warnings.warn(predictor.no_views, stacklevel=2)
        predictor.rule_for(panels[0], threshold)  # Refuses a bad one before the long work.

        def tabulate(_: list[int], own: list[str], contexts: list[str]) -> pd.DataFrame:
            return predictor.table(panels, predictor.ask(own, contexts, panels), threshold)

        return answering.answered(predictor, texts, context, tabulate)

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
        return answering.votes_table(self._predictor, frame)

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
        return answering.out_of_fold_table(self._predictor, as_dataset(data))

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

        table = answering.answered(predictor, texts, context, tabulate)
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

    def push(self, repository: str, *, private: bool = True, overwrite: bool = False) -> str:
        """Upload it to a Hugging Face repository. It holds annotators' ids, and warns of that.

        Args:
            repository: As "owner/name". It is made if it does not exist.
            private: Whether a new repository is private.
            overwrite: Replace a model that is there.

        Returns:
            The commit, for `annobert.load("hf:owner/name", revision=...)`.

        Example:
            >>> commit = model.push("our-team/rudeness")
            >>> annobert.load("hf:our-team/rudeness", revision=commit).classes
            ['fine', 'rude']
        """
        name = repository.removeprefix(hub.PREFIX)
        return hub.push(self._predictor, name, private=private, overwrite=overwrite)


def predictor_of(model: object) -> Predictor:
    """The way from a user's Model to the interface that the package's own layers use."""
    if not isinstance(model, Model):
        raise AnnoBERTError(f"{quoted(model)} is not a Model. Open a saved one with annobert.load.")
    return model._predictor  # noqa: SLF001


def _unpickled(files: dict[str, bytes], hardware: Hardware) -> Model:
    return Model(from_files(files, hardware))
