"""Defects for the mutation audit of the CTC searches and their scorers: (name, file, text, replacement)."""

TESTS = [
    "tests/decoder/pyctcdecode/test_decoder.py",
    "tests/decoder/scoring/test_context.py",
    "tests/decoder/ctc/test_search.py",
    "tests/decoder/ctc/test_kernel.py",
]

BEAM, COMMITTING, GREEDY = (f"decoder/ctc/{name}.pyx" for name in ("beam", "committing", "greedy"))
FUSION, NGRAMS, TRIE = (f"decoder/scoring/{name}.pyx" for name in ("fusion", "ngrams", "trie"))
SCORING = "decoder/pyctcdecode/scoring.pyx"

MUTANTS = [
    ("paths are not summed", BEAM, "= log_add(candidate.acoustic,", "= max(candidate.acoustic,"),
    (
        "scores add up in float32",
        BEAM,
        "= source.acoustic + log_prob",
        "= <float>(source.acoustic + log_prob)",
    ),
    ("the wrong duplicate gives the frames", BEAM, " or not self.likeliest_times:", ":"),
    ("the margin is ignored", BEAM, "if score >= best - self.margin:", "if True:"),
    ("a frame's best token can be pruned", BEAM, "self.tokens.push_back(best)", "self.tokens.push_back(0)"),
    ("history pruning forgets the n-gram order", BEAM, "range(max(1, self.scorer.memory))", "range(1)"),
    ("sweeping leaves stale links", BEAM, "self.trail[kept].previous = NONE if", "link = NONE if"),
    ("history is never released", COMMITTING, "                self.sweep()\n", ""),
    ("peeking moves the clock", COMMITTING, "            self.frame = frame\n", ""),
    ("a token is committed while it lasts", COMMITTING, "certain -= 1", "pass"),
    ("disagreement never ends", COMMITTING, "disputed_since > self.patience_frames", "disputed_since < 0"),
    (
        "a new guide misses the pending tokens",
        COMMITTING,
        "scorer.extend(&self.beam[index].context, span.token)",
        "pass",
    ),
    ("token 0 is taken for no token", GREEDY, "if run.token != SILENCE and", "if run.token > 0 and"),
    ("a commit doubles the open token", GREEDY, "    run.emitted = True\n", ""),
    ("a term gets no partial credit", FUSION, " + self._credit(context) + self._exp", " + self._exp"),
    ("credit survives a commit", FUSION, "        context.score = context.earned\n", ""),
    (
        "log10 is taken for a natural log",
        FUSION,
        "self.alpha * M_LN10 * log10_prob",
        "self.alpha * log10_prob",
    ),
    ("a term can loop", FUSION, "context.last_term = subject", "pass"),
    ("beta is dropped", FUSION, " + self.beta", ""),
    ("the language model penalises terms", FUSION, "if in_term:", "if False:"),
    ("a failed phrase hides a term inside it", TRIE, "node = self.fallback[node]", "node = ROOT"),
    ("the n-gram cache ignores the history", NGRAMS, "hash_of(history, self.memory), word", "0, word"),
    ("hotword credit ignores the length", SCORING, " / -self.hotwords.best[context.term]", ""),
    ("unknown words are not penalised", SCORING, "if not known:", "if False:"),
    ("the end of the sentence is not scored", SCORING, "if ends_sentence:", "if False:"),
]
