"""`annobert demo`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

import annobert
from annobert.cli.display import say, show_table
from annobert.cli.evaluate import show_evaluation
from annobert.cli.serve import serve
from annobert.errors import AnnoBERTError
from annobert.settings import Settings
from annobert.support.extras import require_extra

_FOLDER = "annobert-demo"


def demo(
    *,
    out: Annotated[Path | None, typer.Option(help="A new folder for what it makes.")] = None,
    encoder: Annotated[str | None, typer.Option(help="Another encoder to train on.")] = None,
    inbox: Annotated[
        bool, typer.Option("--inbox", help="Serve a moderators' inbox of sample posts instead.")
    ] = False,
    port: Annotated[int, typer.Option(help="The inbox's port.", min=0, max=65535)] = 8000,
) -> None:
    """Train, evaluate, predict and report on a built-in, model-written sample."""
    from annobert.demo import two_question_votes
    from annobert.io.writing import write_table

    require_extra("serve" if inbox else "train")
    folder = out or _free_folder()
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise AnnoBERTError(f"{folder} already exists. Give --out a new folder.")
    if inbox:
        _serve_an_inbox(folder / "inbox.db", port)
        return
    say(
        "The sample's comments are model-written and its annotators are simulated, so its "
        "scores say nothing about accuracy on real data.\n"
    )
    write_table(two_question_votes(), folder / "votes.csv", overwrite=False)
    data = annobert.read(folder / "votes.csv")
    # With so few texts, it takes many gentle steps to learn who minds what.
    settings = Settings(
        encoder=encoder or Settings().encoder, batch_size=4, learning_rate=2e-5, folds=1
    )
    model = annobert.train(data, config=settings, out=folder / "model")
    show_evaluation(annobert.evaluate(model, data))
    _show_views(model)
    annobert.report(data, folder / "report.html", model=model)
    say(f"\nThe votes and the model are in {folder}. Open {folder / 'report.html'}, and try:")
    say(
        f'  annobert predict {folder / "model"} --text "Oh, great idea." --annotators minds_sarcasm'
    )


def _serve_an_inbox(file: Path, port: int) -> None:
    from annobert.core.model import predictor_of
    from annobert.ready import ENGLISH
    from annobert.server.inbox.database import Database
    from annobert.server.inbox.sample import fill
    from annobert.server.running import bind
    from annobert.server.service import Served

    bind("127.0.0.1", port, is_guarded=False).close()  # A taken port is found before any work.
    say("The posts are model-written, and the earlier weeks' moderators are simulated.")
    served = Served(predictor_of(annobert.load(ENGLISH)))
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(Database(file, create=True)) as database:
        key = fill(served, database)
    say(f"\nOpen the inbox at the address below, and sign in with this key:\n\n  {key}\n")
    say(f"Ctrl+C stops it. To go on later: annobert serve {ENGLISH} --inbox {file}\n")
    sys.stdout.flush()
    serve(Path(ENGLISH), inbox=file, port=port)


def _free_folder() -> Path:
    names = (_FOLDER if number == 1 else f"{_FOLDER}-{number}" for number in range(1, 10**6))
    return next(Path(name) for name in names if not Path(name).exists())


def _show_views(model: "annobert.Model") -> None:
    from annobert.demo import NEW_COMMENTS

    texts = list(NEW_COMMENTS.values())
    views = {"everyone": None, "minds_sarcasm": "minds_sarcasm", "minds_swearing": "minds_swearing"}
    answers = [model["rudeness"].predict(texts, who) for who in views.values()]
    cells = [[f"{row.label} ({row.p_rude:.2f})" for row in one.itertuples()] for one in answers]
    sarcasm = model["sarcasm"].predict(texts)["label"]
    say(
        "\nNew comments: whether each is sarcastic, and its label and p_rude as each would give it."
    )
    show_table(["comment", "sarcasm", *views], zip(texts, sarcasm, *cells, strict=True))
