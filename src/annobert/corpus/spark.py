"""`annobert.predict_spark`: the scorer of Arrow batches, on each of a Spark cluster's workers."""

import pickle
import uuid
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from annobert.core.model import Model, load
from annobert.support.extras import require_extra
from annobert.support.files import PathLike

# Spark uses each Python worker for many tasks, and it keeps the latest model here between them.
_loaded: dict[str, Model] = {}


def predict_spark(
    model: Model | PathLike,
    frame: Any,
    text: str = "text",
    *,
    context: str | None = None,
    **asked: Any,
) -> Any:
    """Score a Spark DataFrame. Every worker needs annobert installed.

    Args:
        model: A Model, or what `load` takes. It is sent to each worker, and opened there once.
        frame: The Spark DataFrame.
        text: Its column of texts.
        context: Its column of contexts, for a model that was trained with them.
        **asked: `annotators`, `group`, `threshold` or `profile`, as for `Model.predict`.

    Returns:
        A Spark DataFrame with the columns that `Model.predict_batch` gives.

    Example:
        >>> annobert.predict_spark(model, spark.read.parquet("posts"), "body")  # doctest: +SKIP
    """
    require_extra("spark")
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
    from pyspark.sql.types import StructField, StructType

    model = model if isinstance(model, Model) else load(model)
    empty = pa.RecordBatch.from_pylist([], schema=to_arrow_schema(frame.schema))
    columns = model.predict_batch(empty, text, context=context, **asked).schema
    own = (
        StructField(n, f.dataType, f.nullable)
        for n, f in zip(columns.names, frame.schema, strict=False)
    )
    answers = from_arrow_schema(pa.schema(list(columns)[len(frame.schema) :]))
    sent, key = frame.sparkSession.sparkContext.broadcast(pickle.dumps(model)), uuid.uuid4().hex

    def score(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        opened = _opened(key, sent)
        return (opened.predict_batch(batch, text, context=context, **asked) for batch in batches)

    return frame.mapInArrow(score, StructType([*own, *answers]))


def _opened(key: str, sent: Any) -> Model:
    if key not in _loaded:
        _loaded.clear()
        _loaded[key] = pickle.loads(sent.value)
    return _loaded[key]
