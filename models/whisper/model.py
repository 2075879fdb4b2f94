"""A loaded Whisper checkpoint."""

from captiond.models.backends.runtime import Runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.whisper.config import FRAME_SAMPLES, read_config
from captiond.models.whisper.decoder import DecoderTree
from captiond.models.whisper.encoder import EncodedAudio, WindowEncoder, encode_padding
from captiond.models.whisper.languages import with_aliases
from captiond.models.whisper.steps import Steps
from captiond.models.whisper.tokenizer import Tokenizer


class Whisper:
    """Weights, shared by every stream and safe to use from several threads."""

    frame_samples = FRAME_SAMPLES

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self.config = read_config(checkpoint)
        self.tokenizer = Tokenizer(checkpoint, self.config)
        self.alphabet = self.tokenizer.alphabet
        self.languages = with_aliases(self.tokenizer.languages or ["en"])
        self.steps = Steps(checkpoint, self.config, runtime)
        self._padding = encode_padding(self.steps)

    def encoder(self) -> WindowEncoder:
        return WindowEncoder(self.steps, self._padding)

    def decoder(self, audio: EncodedAudio) -> DecoderTree:
        return DecoderTree(self.steps, audio)
