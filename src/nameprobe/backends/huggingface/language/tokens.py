"""Turn prompts into tokens and back, the same way for every request."""

from __future__ import annotations

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from nameprobe.backends.huggingface.engines.tuned import Tokens
from nameprobe.errors import InputError
from nameprobe.records import NAME_SLOT


class Codec:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, max_length: int | None) -> None:
        self._tokenizer = tokenizer
        self._max_length = max_length
        # Keep what the tokenizer puts before a text (a BOS token, or nothing, as with GPT-2),
        # but not what it puts after: the model has to continue the text.
        bare, dressed = self._bare("a"), tuple(tokenizer("a")["input_ids"])
        self._opening = dressed[: dressed.index(bare[0])] if bare else ()

    @property
    def uncased(self) -> bool:
        return bool(self._bare("a")) and self._bare("The Name") == self._bare("the name")

    def encode(self, text: str) -> Tokens:
        tokens = self._bare(text)
        if not tokens:
            raise InputError(f"The model's tokenizer makes no tokens of {text!r}.")
        self.require_room(text, len(self._opening + tokens))
        return self._opening + tokens

    def require_room(self, text: str, length: int) -> None:
        if self._max_length is not None and length > self._max_length:
            raise InputError(
                f"{text[:60]!r} needs {length} tokens, and the model takes {self._max_length}. "
                "Lower --max-tokens or shorten the prompt."
            )

    def encode_pair(self, prompt: str, continuation: str) -> tuple[Tokens, Tokens]:
        """The prompt's tokens, and the continuation's as they stand in the whole text."""
        start, whole = self.encode(prompt), self.encode(prompt + continuation)
        if whole[: len(start)] == start:
            return start, whole[len(start) :]
        # A token spans the join, as can happen with no space there. After the prompt alone,
        # the model could only write the continuation in tokens of its own.
        return start, self._bare("\n" + continuation)[len(self._bare("\n")) :]

    def name_tokens(self, context: str, name: str) -> int:
        before = context.partition(NAME_SLOT)[0]
        return max(1, len(self._bare(before + name)) - len(self._bare(before.rstrip())))

    def continuation(self, prompt: Sequence[int], new: Sequence[int]) -> str:
        # Decoded alone, the new tokens would lose their leading space under some tokenizers.
        return self._decode([*prompt, *new])[len(self._decode(prompt)) :]

    def word(self, token: int) -> str:
        text = self._tokenizer.decode([token], clean_up_tokenization_spaces=False)
        return str(text).strip(" ") or " "

    def _decode(self, tokens: Sequence[int]) -> str:
        text = self._tokenizer.decode(
            list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return str(text)

    def _bare(self, text: str) -> Tokens:
        # A special token spelled out in a name or a prompt is text like any other.
        encoded = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return tuple(encoded["input_ids"])
