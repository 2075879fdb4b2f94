import kenlm

class Ngrams:
    def __init__(self, model: kenlm.Model, words: list[str], opening: kenlm.State) -> None: ...
