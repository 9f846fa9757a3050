"""Text that goes back to the very bytes that it came from.

Some encodings have two spellings of a letter: cp932 has some 400, such as 髙, and a codec writes only one.
"""

import re

import numpy as np

_STAND_INS = 0xF0000  # a plane of private characters, which none of those encodings can spell


class Spellings:
    """`text` is the content decoded. A letter that is spelt in two ways has a stand-in for the rarer."""

    def __init__(self, content: bytes, encoding: str) -> None:
        self.text, self._encoding = content.decode(encoding), encoding
        self._bytes: dict[str, bytes] = {}
        usual = self.text.encode(encoding)
        if usual == content or len(usual) != len(content):
            return
        codes = np.frombuffer(self.text.encode("utf-32-le"), "<u4").copy()
        letters, places = np.unique(codes, return_inverse=True)
        sizes = np.array([len(chr(letter).encode(encoding)) for letter in letters])[places]
        if sizes.sum() != len(content):  # the encoding has states, so a letter has no bytes of its own
            return
        ends, differing = np.cumsum(sizes), np.frombuffer(usual, np.uint8) != np.frombuffer(content, np.uint8)
        for letter in np.unique(codes[np.searchsorted(ends, np.flatnonzero(differing), "right")]):
            own = np.flatnonzero(codes == letter)
            spelt = np.array([content[ends[at] - sizes[at] : ends[at]] for at in own], object)
            spellings, counts = np.unique(spelt, return_counts=True)
            for rank, spelling in enumerate(spellings[np.argsort(-counts)]):
                code = _STAND_INS + len(self._bytes) if rank else letter
                self._bytes[chr(code)], codes[own[spelt == spelling]] = spelling, code
        self.text = codes.tobytes().decode("utf-32-le")

    def encoded(self, text: str) -> bytes:
        pieces = re.split(f"([{re.escape(''.join(self._bytes))}])", text) if self._bytes else [text]
        return b"".join(self._bytes.get(piece) or piece.encode(self._encoding) for piece in pieces)
