from collections.abc import Iterable

class Spellings:
    def __init__(self, pieces: Iterable[str]) -> None: ...

class Lexicon:
    def __init__(self, words: Iterable[str], values: Iterable[float]) -> None: ...

class Phrases:
    def __init__(self, bonuses: dict[str, float]) -> None: ...
