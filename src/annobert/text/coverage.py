"""Finding characters that an encoder's tokenizer cannot tell apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tokenizers import BertWordPieceTokenizer, Tokenizer

from annobert.errors import AnnoBERTError, counted, listed, option


def load_tokenizer(encoder: str) -> Tokenizer:
    """This avoids transformers, which is slow to import. Older BERTs have only a vocabulary."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def find(name: str) -> str | None:
        if (folder := Path(encoder).expanduser()).is_dir():
            return str(folder / name) if (folder / name).is_file() else None
        if (cached := try_to_load_from_cache(encoder, name)) is not None:
            return cached if isinstance(cached, str) else None
        try:
            return hf_hub_download(encoder, name)
        except RemoteEntryNotFoundError:
            return None

    try:
        if file := find("tokenizer.json"):
            return Tokenizer.from_file(file)
        return Tokenizer.from_str(BertWordPieceTokenizer(find("vocab.txt")).to_str())
    except Exception as error:  # The hub, the network and the files each fail in their own way.
        raise AnnoBERTError(
            f"Cannot load the tokenizer of {encoder!r}. A name needs the network the first time."
        ) from error


def unseen_characters_warning(
    texts: Sequence[str], tokenizer: Tokenizer, encoder: str
) -> str | None:
    """Such characters all become one unknown token, so an emoji cannot decide a label."""
    tokenizer.no_padding()
    in_texts = Counter(char for text in texts if not text.isascii() for char in set(text))
    characters = [char for char, _ in in_texts.most_common() if not char.isascii()]
    unknown_ids = {tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
    encodings = tokenizer.encode_batch_fast(characters, add_special_tokens=False)
    unseen = [c for c, e in zip(characters, encodings, strict=True) if unknown_ids & set(e.ids)]
    if not unseen:
        return None
    unseen_set = set(unseen)
    affected = sum(not unseen_set.isdisjoint(text) for text in texts if not text.isascii())
    return (
        f"The encoder {encoder} cannot see {listed(unseen, 6)}, in {counted(affected, 'text')} of "
        f"{len(texts):,}. If those characters decide labels, use "
        f"{option('encoder', 'FacebookAI/roberta-base')}, "
        "which sees any character, or FacebookAI/xlm-roberta-base for other languages."
    )
