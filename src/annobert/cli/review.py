"""`annobert review` and `annobert why`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

import annobert
from annobert.cli.display import say, show_table, terminal
from annobert.cli.flags import (
    AnnotatorsFlag,
    GroupFlag,
    ModelPath,
    Overwrite,
    QuestionFlag,
    load_model,
    parse_annotators,
    with_flags,
)
from annobert.cli.predict import print_table
from annobert.errors import counted, quoted
from annobert.io.read_options import TextOptions
from annobert.settings import Hardware
from annobert.support import console
from annobert.support.files import atomic, check_output

if TYPE_CHECKING:
    import pandas as pd

    from annobert.io.text_file import TextFile


@with_flags(Hardware, into="hardware", panel="Running the model")
@with_flags(TextOptions, into="reading", panel="Reading the file")
def review(
    model: ModelPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Texts that nobody has labelled.")],
    *,
    budget: Annotated[int, typer.Option(min=1, help="How many texts there is time for.")],
    out: Annotated[
        Path | None, typer.Option(help="A table, or a .json file of Label Studio tasks.")
    ] = None,
    question: QuestionFlag = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Pick the texts most worth a person's time, and say why."""
    from annobert.io.text_file import TextFile
    from annobert.io.writing import check_table_output, write_table

    as_tasks = out is not None and out.suffix.lower() == ".json"
    if out:
        target = (check_output if as_tasks else check_table_output)(out, overwrite=overwrite)
    source = TextFile(file, TextOptions(**reading))
    rows, queue = _choose(load_model(model, question, **hardware), source, budget)
    if out is None:
        print_table(_as_table(rows, queue))
        return
    if as_tasks:
        with atomic(target) as draft:
            tasks = _as_tasks(rows, queue)
            draft.write_text(
                json.dumps(tasks, ensure_ascii=False, indent=1, default=str), encoding="utf-8"
            )
    else:
        write_table(_as_table(rows, queue), out, overwrite=overwrite)
    console.note(f"Wrote {counted(len(queue), 'text')} to {out}.")


def _choose(
    model: "annobert.Model", source: "TextFile", budget: int
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """The file's own rows, and the queue, in the same order."""
    import pandas as pd

    from annobert.core.model import predictor_of
    from annobert.corpus.scoring import note_context
    from annobert.evaluation.review import Queue
    from annobert.io.batches import frame_of

    predictor, queue, rows, first = predictor_of(model), Queue(model, budget), pd.DataFrame(), 0
    with console.progress("Scoring", None, "texts") as bar, console.only_this_bar():
        for piece in source:
            if not first:
                note_context(piece, predictor)
            contexts = (predictor.manifest.uses_context and piece.contexts) or ""
            places = range(first, first := first + len(piece.texts))
            best = queue.offer(
                pd.DataFrame({"text": piece.texts, "context": contexts}, places, dtype=str)
            )
            rows = pd.concat([rows, frame_of(piece.batch).set_axis(places)]).loc[best]
            bar.update(len(places))
    return rows, queue.finish()


def _as_table(rows: "pd.DataFrame", queue: "pd.DataFrame") -> "pd.DataFrame":
    from annobert.io.batches import beside, frame_of, of_frame

    return frame_of(beside(of_frame(rows), of_frame(queue.drop(columns=["text", "context"]))))


def _as_tasks(rows: "pd.DataFrame", queue: "pd.DataFrame") -> list[dict[str, Any]]:
    """The model's answer goes in `meta`, where it cannot sway the reviewer."""
    from annobert.support.arrays import as_json_values

    data = as_json_values(rows.assign(text=queue["text"]).to_dict("records"))
    meta = queue.drop(columns=["text", "context"]).to_dict("records")
    return [
        {"data": own, "meta": as_json_values(ours)} for own, ours in zip(data, meta, strict=True)
    ]


def why(
    model: ModelPath,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The text to explain.")],
    *,
    annotators: AnnotatorsFlag = None,
    group: GroupFlag = None,
    question: QuestionFlag = None,
    context: Annotated[str | None, typer.Option(help="What came before the text.")] = None,
    label: Annotated[str | None, typer.Option(help="The class to explain.")] = None,
) -> None:
    """Show which words moved the answer for one text."""
    loaded = load_model(model, question)
    who = parse_annotators(annotators, loaded.annotators)
    words = annobert.why(loaded, text, who, group=group, context=context, label=label)
    name, sizes = words.attrs["label"], words["effect"].abs()
    done, end = words.attrs.get("passage", (0, len(text)))
    shown = Text()
    if "passage" in words.attrs:
        say(f"The passage that decided, characters {done + 1:,} to {end:,} of {len(text):,}:")
    for word in words[sizes >= max(sizes.max() / 4, 0.005)].itertuples():
        shown.append(console.printable(text[done : word.start]))
        shown.append(console.printable(word.word), "bold red" if word.effect > 0 else "bold blue")
        done = word.end
    terminal().print(shown.append(console.printable(text[done:end])))
    of = f" on {quoted(words.attrs['question'])}" if "question" in words.attrs else ""
    say(f"\np_ for {quoted(name)}{of} is {words.attrs['p']:.3f}. What moves it most:")
    strongest = words.loc[sizes.nlargest(10).index]
    show_table(["word", "effect"], ([w.word, f"{w.effect:+.3f}"] for w in strongest.itertuples()))
