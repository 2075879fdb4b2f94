"""Realistic defects in the transducer search, for mutation_audit.py: name, file, right text, wrong text."""

BEAM = "decoder/transducer/beam.pyx"
HYPOTHESES = "decoder/transducer/hypotheses.pyx"
SEARCH = "decoder/transducer/search.py"

TESTS = [f"tests/decoder/transducer/test_{name}.py" for name in ("behaviour", "properties", "scoring")]
MUTANTS = [
    (
        "token 0 is taken for no token",
        BEAM,
        "if token != self.blank:\n            child.prefix",
        "if token != self.blank and token != 0:\n            child.prefix",
    ),
    (
        "a blank of duration 0 stays on its frame",
        BEAM,
        "if duration == 0 and token != self.blank and",
        "if duration == 0 and",
    ),
    (
        "one symbol too many on a frame",
        BEAM,
        "self.symbols < self.max_symbols",
        "self.symbols <= self.max_symbols",
    ),
    (
        "merging keeps the likelier path instead of adding",
        BEAM,
        "log_add(merged.acoustic, child.acoustic)",
        "fmax(merged.acoustic, child.acoustic)",
    ),
    ("merging keeps the first path's times", BEAM, "merged.pending.swap(child.pending)", "pass"),
    (
        "hypotheses at different frames are merged",
        BEAM,
        "(child.frame, child.prefix.id)",
        "(0, child.prefix.id)",
    ),
    ("the glossary acts only after top-k", BEAM, "if self.width == 1:", "if self.width >= 1:"),
    (
        "a commit drops the rest of a jump",
        HYPOTHESES,
        "self.alive.assign(1, chosen)",
        "chosen.frame = self.frame\n        self.alive.assign(1, chosen)",
    ),
    (
        "the last hypothesis is not asked before committing",
        HYPOTHESES,
        "range(1, self.alive.size())",
        "range(1, self.alive.size() - 1)",
    ),
    (
        "credit for half a term is never taken back",
        HYPOTHESES,
        "if stopped or self.frame",
        "if False and self.frame",
    ),
    ("names are never forgotten", HYPOTHESES, "if self.frame % FORGET_EVERY_FRAMES == 0:", "if False:"),
    ("look-ahead fills the stream's own cache", SEARCH, "self._predictions.fork()", "self._predictions"),
]
