"""A slow reference for CCNet's perplexity, over kenlm and sentencepiece. It shares no code."""

import io
import unicodedata

SIGNS = "，。、„”“«»１」「《》´∶：？！（）；–～’━〈〉【】％►"
IN_ASCII = dict(zip(SIGNS, ',.,""""""""""\'::?!();-~\'-<>[]%-', strict=True))
IN_ASCII |= {"—": " - ", "．": ". ", "…": "..."}


def normalized(document, lower=True, accents=True, digits=True):
    text = document.strip().lower() if lower else document.strip()
    kept = []
    for character in unicodedata.normalize("NFD", text) if accents else text:
        is_accent = accents and unicodedata.category(character) == "Mn"
        if is_accent or character < " " or "\x7f" <= character <= "\x9f":
            continue
        kept.append("0" if digits and character.isdecimal() else IN_ASCII.get(character, character))
    return "".join(kept)


def perplexity(kenlm_model, processor, document):
    """Before CCNet rounds it to one decimal. A document without pieces has None."""
    pieces = " ".join(processor.encode_as_pieces(normalized(document)))
    return 10 ** (-kenlm_model.score(pieces) / (len(pieces.split()) + 1)) if pieces else None


def piece_model(lines, path, **options):
    """Train a SentencePiece model, and return its path."""
    from sentencepiece import SentencePieceTrainer

    content, options = io.BytesIO(), {"num_threads": 1, "minloglevel": 2, **options}
    SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=content, **options)
    path.write_bytes(content.getvalue())
    return path
