"""The tokens that a model reads: windows cut from a text, or drawn at random."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.support.errors import InputError
from certify.support.files import read_text
from nets.decay.protocols import MIN_LENGTH

SAMPLE = Path(__file__).with_name("data") / "beagle.txt"
SAMPLE_NAME = "Darwin's Voyage of the Beagle (built in)"
_CHAPTER_IDS = range(1000, 49_001)
_FEWEST_IDS = 1000
_MOST_CHARACTERS_A_TOKEN = 32  # bounds how much of a large file is tokenised


def read_prose(path: str | Path | None, keep_whitespace: bool) -> str:
    """By default each run of whitespace is one space, so that line width and line ends do not move gamma."""
    text = unicodedata.normalize("NFC", read_text(SAMPLE if path is None else path))
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save the file as UTF-8")
    return text if keep_whitespace else " ".join(text.split())


def cut_windows(text: str, tokenizer: Any, length: int, most: int) -> NDArray[np.int64]:
    """Consecutive windows from the start. Each opens with the start token, if the tokenizer adds one."""
    marked, bare = (tokenizer("a", add_special_tokens=mark).input_ids[:1] for mark in (True, False))
    opening = marked if marked != bare else []
    # The text of a special token, such as <|endoftext|>, is ordinary text here.
    tokens = tokenizer(
        text[: most * length * _MOST_CHARACTERS_A_TOKEN], add_special_tokens=False, split_special_tokens=True
    ).input_ids
    body = length - len(opening)
    if len(tokens) < body:
        shorter = f", or a length of at most {len(tokens)}" * (len(tokens) >= MIN_LENGTH)
        raise InputError(
            f"the text is too short: {len(tokens)} tokens, for a length of {length}; give more text{shorter}"
        )
    return np.array([opening + tokens[i * body : (i + 1) * body] for i in range(min(most, len(tokens) // body))])


def random_windows(tokenizer: Any, length: int, count: int, seed: int) -> NDArray[np.int64]:
    """From the ids that the chapter's tool draws, or from all but the special ones if too few of those exist."""
    ordinary = np.setdiff1d(np.arange(tokenizer.vocab_size), tokenizer.all_special_ids)
    usual = np.intersect1d(ordinary, _CHAPTER_IDS)
    return np.random.default_rng(seed).choice(usual if len(usual) >= _FEWEST_IDS else ordinary, (count, length))
