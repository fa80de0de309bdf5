"""`annobert find` and `annobert label`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert.cli.flags import Overwrite, with_flags
from annobert.cli.predict import print_rows, print_table
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.io.read_options import TextOptions
from annobert.support import console

if TYPE_CHECKING:
    import pyarrow as pa

    from annobert.data.rules import WordedRule

TextsPath = Annotated[
    Path, typer.Argument(metavar="FILE", help="A table, a dump, a chat, a folder, or - for a pipe.")
]
RulesPath = Annotated[Path, typer.Argument(metavar="RULES", help="A TOML file of rules in words.")]
_TABLE = "A csv, tsv, jsonl, xlsx or parquet file"


@with_flags(TextOptions, into="reading", panel="Reading the file", leave=("context",))
def find(
    file: TextsPath,
    rules: RulesPath,
    *,
    out: Annotated[Path | None, typer.Option(help=f"{_TABLE}.")] = None,
    top: Annotated[int, typer.Option(min=1, help="The likeliest texts to take for a rule.")] = 30,
    random: Annotated[int, typer.Option(min=0, help="The texts to add at random.")] = 20,
    seed: Annotated[int, typer.Option(min=0, help="Another gives other random texts.")] = 0,
    scores: Annotated[
        bool, typer.Option("--scores", help="Give every row with its scores, and no sheet.")
    ] = False,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Make a sheet of the texts most like each rule, for people to label. It needs no labels."""
    from annobert.data.rules import read_rules
    from annobert.io import batches
    from annobert.io.text_file import TextFile
    from annobert.io.writing import Rows, check_table_output, write_rows
    from annobert.labelling.finding import likeness_scores
    from annobert.labelling.sheet import sheet_to_label
    from annobert.labelling.spool import spooled

    worded = read_rules(rules)
    names = [rule.name for rule in worded]
    if out:
        check_table_output(out, overwrite=overwrite)
    with spooled(TextFile(file, TextOptions(**reading))) as pieces:

        def corpus() -> Iterator[list[str]]:
            return (piece.texts for piece in pieces())

        def with_scores() -> Iterator["pa.RecordBatch"]:
            import pandas as pd

            start, columns = 0, [f"{name}_score" for name in names]
            for piece in pieces():
                own = found[start : (start := start + len(piece.texts))].astype(float).round(4)
                yield batches.beside(
                    piece.batch, batches.of_frame(pd.DataFrame(own, None, columns))
                )

        if not any(map(any, corpus())):
            raise AnnoBERTError(f"Every text in {file} is empty. Name their column with --text.")
        found = likeness_scores(corpus, worded)
        if scores:
            rows, advice = Rows(with_scores), "The scores are a ranking, and not probabilities."
        else:
            sheet = sheet_to_label(corpus, found, names, top=top, random=random, seed=seed)
            rows = Rows(lambda: [batches.of_frame(sheet)])
            advice = (
                f"It has {counted(len(sheet), 'text')} of {len(found):,}. {_what_to_write(worded)} "
                "Then give it to `annobert adapt` or `train` with --rules."
            )
        if out:
            write_rows(rows, out, overwrite=overwrite)
        else:
            print_rows(rows)
    console.note(f"Wrote {out}. " * bool(out) + advice)


def _what_to_write(rules: "list[WordedRule]") -> str:
    from annobert.data.rules import YES_AND_NO

    others = [rule for rule in rules if rule.classes != YES_AND_NO]
    said = [f"Under {quoted(one.name)}, write {' or '.join(one.classes)}." for one in others]
    if len(others) < len(rules):
        which = "each other rule" if others else "each rule"
        said.append(f"Under {which}, write yes for a text that breaks it, and otherwise no.")
    return " ".join(said)


@with_flags(TextOptions, into="reading", panel="Reading the file", leave=("context",))
def label(
    file: TextsPath,
    rules: RulesPath,
    *,
    endpoint: Annotated[
        str, typer.Option(help="Where the texts are sent, such as http://127.0.0.1:8080/v1.")
    ],
    model: Annotated[str, typer.Option(help="The language model's name on that server.")],
    out: Annotated[Path, typer.Option(help=f"{_TABLE} for the votes.")],
    key_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The environment variable with its key.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Where the replies are kept, if not in OUT.cache.")
    ] = None,
    concurrency: Annotated[int, typer.Option(help="How many calls run at once.")] = 4,
    per_minute: Annotated[float | None, typer.Option(help="The most calls in a minute.")] = None,
    timeout: Annotated[float, typer.Option(help="The seconds to wait for a reply.")] = 120,
    retries: Annotated[int, typer.Option(help="Further tries of a call that fails.")] = 5,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only count the calls.")] = False,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Have a language model vote on texts. If it is stopped, the same command carries on."""
    import pandas as pd

    from annobert.io.writing import check_table_output, write_table
    from annobert.labelling.texts import table_of_texts

    target = check_table_output(out, overwrite=overwrite or estimate)
    cache = (cache or out.with_name(f"{out.name}.cache")).expanduser()
    if cache.resolve() == target:
        raise AnnoBERTError("--cache and --out are the same file. Give each its own.")
    votes = annobert.label(
        table_of_texts(file, TextOptions(**reading))[1],
        rules,
        endpoint=endpoint,
        model=model,
        key_variable=key_variable,
        cache=None if estimate and not cache.exists() else cache,
        concurrency=concurrency,
        per_minute=per_minute,
        timeout=timeout,
        retries=retries,
        estimate=estimate,
    )
    if estimate:
        return
    if left_out := votes.attrs.pop("left_out"):
        print_table(pd.DataFrame(left_out))
    if votes.empty:
        raise AnnoBERTError(f"{model} gave no votes, so {out} was not written.")
    write_table(votes, out, overwrite=overwrite)
    again = " With --overwrite, the same command tries the failed calls again."
    has_failed = any(one["reason"] == "failed" for one in left_out)
    console.note(f"Wrote {counted(len(votes), 'vote')} to {out}.{again * has_failed}")
